mgmt_sources = files(
  'min_hop.c',
  'subnet.c',
  'subnet_manager.c',
)
