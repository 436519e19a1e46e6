cli_counters_sources = files(
  'counter.c',
  'reg.c',
  'sysfs.c',
  'view.c',
)
