daemon_sources = files(
  'build.c',
  'daemon.c',
  'default_fabric.c',
  'directory.c',
  'groups.c',
  'members.c',
  'operator.c',
  'requests.c',
  'server.c',
  'settle.c',
)
