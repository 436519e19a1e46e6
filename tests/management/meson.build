executable('test_umad', 'test_umad.c',
  dependencies: [cmocka, dependency('libibumad'), threads],
)
executable('rc_stream', 'rc_stream.c', dependencies: verbs)
executable('test_sa', 'test_sa.c',
  dependencies: [cmocka, dependency('libibumad')],
)
