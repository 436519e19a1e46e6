wire_sources = files(
  'gid.c',
  'grh.c',
  'segment.c',
)
