foreach topic : ['netlink', 'resources', 'top']
  executable('test_' + topic, 'test_' + topic + '.c', 'query.c',
    dependencies: verbs_test_dependencies,
    link_with: [ethernet_harness, verbs_harness],
    override_options: ['b_lto=false'],
  )
endforeach
