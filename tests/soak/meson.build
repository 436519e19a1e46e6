executable('soak', 'soak.c',
  include_directories: src_include,
  dependencies: verbs_headers,
)
executable('worker', 'worker.c', 'session.c', 'traffic.c',
  include_directories: src_include,
  dependencies: verbs,
)
