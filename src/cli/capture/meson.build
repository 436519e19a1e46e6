cli_capture_sources = files(
  'capture.c',
  'captured_run.c',
  'packets.c',
  'pcapng.c',
  'recorder.c',
)
