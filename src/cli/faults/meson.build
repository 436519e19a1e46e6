cli_faults_sources = files(
  'fault.c',
  'rule.c',
  'run_options.c',
  'words.c',
)
