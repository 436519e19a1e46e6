fabric_sources = files(
  'bit_errors.c',
  'client.c',
  'counters.c',
  'model.c',
  'port.c',
  'route.c',
)
