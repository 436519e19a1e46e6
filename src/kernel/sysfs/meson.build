sysfs_sources = files(
  'adapter.c',
  'open.c',
  'port.c',
  'roots.c',
  'tree.c',
)
