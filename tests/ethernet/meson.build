ethernet_harness = static_library('ethernet_harness',
  'objects.c', 'packet.c', 'queue.c', 'rule.c', 'wire.c',
  dependencies: verbs_test_dependencies,
  override_options: ['b_lto=false'],
)

foreach program : ['tap_cases', 'test_commands', 'test_counters', 'test_flow',
                   'test_offload', 'test_property', 'test_raw', 'test_rss',
                   'test_specs']
  executable(program, program + '.c',
    dependencies: verbs_test_dependencies,
    link_with: [ethernet_harness, verbs_harness],
    override_options: ['b_lto=false'],
  )
endforeach

executable('test_parser', 'test_parser.c', 'packet.c',
  include_directories: src_include,
  dependencies: [cmocka, verbs_headers],
  link_with: common,
)
