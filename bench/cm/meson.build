executable('connections', 'connections.c',
  include_directories: src_include,
  dependencies: [rdmacm, verbs],
)
