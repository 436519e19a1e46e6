executable('traffic', 'traffic.c', 'queues.c', 'stream.c', '../device.c',
  include_directories: [src_include, '..'],
  dependencies: [threads, verbs],
)

executable('objects', 'objects.c', '../device.c',
  include_directories: [src_include, '..'],
  dependencies: verbs,
)
