# The benchmarks use these too.
ethernet_port = declare_dependency(
  sources: files('headers.c', 'port.c', 'receiver.c', 'sender.c'),
  include_directories: include_directories('.'),
  dependencies: [verbs, dependency('libmlx5')],
)

foreach example : ['count_flow', 'spread_vxlan']
  executable(example, example + '.c', dependencies: ethernet_port)
endforeach
