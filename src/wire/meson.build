wire_sources = files(
  'gid.c',
)
