fabric_sources = files(
  'bit_errors.c',
  'client.c',
  'counters.c',
  'faults.c',
  'mad_channel.c',
  'management.c',
  'model.c',
  'names.c',
  'port.c',
  'roce.c',
  'route.c',
)
