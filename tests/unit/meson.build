unit_tests = {
  'bulk': [],
  'containers': [],
  'intervals': [],
  'route': files('../../src/daemon/build.c',
                 '../../src/daemon/default_fabric.c'),
  'wire': [],
}

foreach name, sources : unit_tests
  executable('test_' + name, 'test_' + name + '.c', sources,
    include_directories: src_include,
    dependencies: [cmocka, verbs_headers],
    link_with: common,
  )
endforeach
