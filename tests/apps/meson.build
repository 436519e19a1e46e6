mpi = dependency('mpi', language: 'c', required: false, disabler: true)

executable('mpi_check', 'mpi_check.c',
  include_directories: src_include,
  dependencies: mpi,
  override_options: ['b_lto=false'],
)

executable('test_direct', 'test_direct.c',
  dependencies: verbs_test_dependencies,
  link_with: verbs_harness,
  override_options: ['b_lto=false'],
)
