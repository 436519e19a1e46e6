preload_sources = files(
  'descriptor_calls.c',
  'descriptors.c',
  'directory_calls.c',
  'host_calls.c',
  'interpose.c',
  'name_calls.c',
  'open_calls.c',
  'path.c',
  'socket_calls.c',
  'stat_calls.c',
  'walk_calls.c',
)
