foreach name : ['bit_errors', 'store']
  executable('test_' + name, 'test_' + name + '.c',
    include_directories: [src_include, include_directories('../unit')],
    dependencies: [cmocka, threads, verbs_headers],
    link_with: common,
  )
endforeach

executable('access_register', 'access_register.c',
  dependencies: dependency('libibumad'),
)
