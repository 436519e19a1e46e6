foreach program : ['test_failures', 'test_frames', 'test_packets']
  executable(program, program + '.c',
    dependencies: verbs_test_dependencies,
    link_with: [ethernet_harness, verbs_harness],
    override_options: ['b_lto=false'],
  )
endforeach
