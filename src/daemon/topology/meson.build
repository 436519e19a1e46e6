daemon_topology_sources = files(
  'assemble.c',
  'cabling.c',
  'generate.c',
  'hosts.c',
  'net_file.c',
  'node_name.c',
  'records.c',
  'topology.c',
)
