foreach program : ['af_packet', 'steered']
  executable(program, program + '.c', 'stream.c',
    include_directories: src_include,
    dependencies: ethernet_port,
  )
endforeach

executable('toeplitz', 'toeplitz.c',
  include_directories: src_include,
  dependencies: verbs_headers,
  link_with: common,
)
