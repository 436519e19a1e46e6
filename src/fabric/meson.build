fabric_sources = files(
  'client.c',
  'counters.c',
  'model.c',
  'port.c',
  'route.c',
)
