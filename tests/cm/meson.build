foreach name : ['addresses', 'channels', 'connections', 'datagrams']
  executable('test_' + name, 'test_' + name + '.c', 'ends.c',
    dependencies: [cmocka, rdmacm, verbs, threads],
  )
endforeach

executable('test_manager', 'test_manager.c',
  files('../../src/daemon/build.c', '../../src/daemon/default_fabric.c'),
  include_directories: src_include,
  dependencies: [cmocka, verbs_headers],
  link_with: common,
)
