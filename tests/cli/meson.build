cli_tests = {
  'client': [],
  'protocol': [],
  'subnet_manager': files('../../src/daemon/build.c'),
}

foreach name, sources : cli_tests
  executable('test_' + name, 'test_' + name + '.c', sources,
    include_directories: src_include,
    dependencies: [cmocka, threads, verbs_headers],
    link_with: common,
  )
endforeach
