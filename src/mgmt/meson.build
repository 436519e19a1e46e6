mgmt_sources = files(
  'cable.c',
  'min_hop.c',
  'subnet.c',
  'subnet_manager.c',
)
