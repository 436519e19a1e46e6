executable('probe', 'probe.c', include_directories: src_include)

if cc.has_function('mallinfo2')
  foreach program : ['all_to_all', 'connection']
    executable(program, program + '.c', 'device.c', 'footprint.c',
      include_directories: src_include,
      dependencies: [threads, verbs, cc.find_library('dl')],
    )
  endforeach
endif

executable('registration', 'registration.c', 'device.c',
  include_directories: src_include,
  dependencies: verbs,
)

executable('mpi_speed', 'mpi_speed.c',
  include_directories: src_include,
  dependencies: dependency('mpi', language: 'c', required: false,
                           disabler: true),
)

subdir('cm')
subdir('ethernet')
subdir('faults')
subdir('management')
subdir('roce')
subdir('sweep')
