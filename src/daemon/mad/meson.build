daemon_mad_sources = files(
  'agents.c',
  'channel.c',
  'cm_link.c',
  'devices.c',
  'intercept.c',
  'manager.c',
  'notices.c',
  'plane.c',
  'port_files.c',
  'rmpp.c',
  'traps.c',
)
