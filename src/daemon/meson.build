subdir('mad')
subdir('roce')
subdir('topology')

daemon_sources = daemon_mad_sources + daemon_roce_sources
daemon_sources += daemon_topology_sources + files(
  'build.c',
  'captures.c',
  'daemon.c',
  'default_fabric.c',
  'directory.c',
  'faults.c',
  'groups.c',
  'lease.c',
  'members.c',
  'operator.c',
  'port_settings.c',
  'requests.c',
  'server.c',
  'settle.c',
)
