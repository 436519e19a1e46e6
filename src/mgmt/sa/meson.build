sa_sources = files(
  'groups.c',
  'guids.c',
  'paths.c',
  'port_records.c',
  'query.c',
  'sa.c',
  'selectors.c',
  'tree.c',
)
