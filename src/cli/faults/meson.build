cli_faults_sources = files(
  'capture.c',
  'fault.c',
  'packets.c',
  'pcapng.c',
  'recorder.c',
  'rule.c',
  'run_options.c',
  'words.c',
)
