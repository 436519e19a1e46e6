executable('probe', 'probe.c', include_directories: src_include)

if cc.has_function('mallinfo2')
  executable('connection', 'connection.c', 'footprint.c',
    include_directories: src_include,
    dependencies: [verbs, cc.find_library('dl')],
  )
endif

subdir('ethernet')
subdir('management')
