cli_ethernet_sources = files(
  'capture_file.c',
  'ethernet_port.c',
  'explain.c',
  'flows.c',
  'match_text.c',
  'replay.c',
  'tables.c',
  'tables_text.c',
  'tap.c',
)
