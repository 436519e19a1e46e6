foreach name : ['test_descriptors', 'test_paths']
  executable(name, name + '.c',
    dependencies: [cmocka, verbs, cc.find_library('dl')],
  )
endforeach
