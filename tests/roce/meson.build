foreach name : ['packets', 'parts']
  executable('test_' + name, 'test_' + name + '.c',
    include_directories: [src_include, include_directories('../unit')],
    dependencies: [cmocka, verbs_headers, deflate],
    link_with: common,
  )
endforeach

executable('mirror', 'mirror.c',
  include_directories: src_include,
  dependencies: verbs_headers,
  link_with: common,
)

executable('wire_cases', 'wire_cases.c', 'stranger.c',
  include_directories: include_directories('../verbs'),
  dependencies: [verbs_test_dependencies, rdmacm, deflate],
  link_with: verbs_harness,
  override_options: ['b_lto=false'],
)
