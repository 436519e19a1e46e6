executable('test_training', 'test_training.c',
  include_directories: src_include,
  dependencies: [cmocka, verbs_headers],
  link_with: common,
)
