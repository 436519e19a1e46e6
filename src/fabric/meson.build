fabric_sources = files(
  'counters.c',
  'model.c',
  'port.c',
)
