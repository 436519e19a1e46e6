performance_sources = files(
  'access_register.c',
  'class_port_info.c',
  'layout.c',
  'pma.c',
  'ppcnt.c',
)
