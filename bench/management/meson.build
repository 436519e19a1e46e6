executable('smp_loop', 'smp_loop.c',
  include_directories: src_include,
  dependencies: dependency('libibumad'),
)
