subdir('mad')
subdir('roce')
subdir('topology')

daemon_sources = daemon_mad_sources + daemon_roce_sources
daemon_sources += daemon_topology_sources + files(
  'build.c',
  'daemon.c',
  'default_fabric.c',
  'directory.c',
  'faults.c',
  'groups.c',
  'members.c',
  'operator.c',
  'port_settings.c',
  'requests.c',
  'server.c',
  'settle.c',
)
