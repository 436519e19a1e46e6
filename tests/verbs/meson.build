verbs_test_dependencies = [
  cmocka, threads, verbs, dependency('libmlx5'), cc.find_library('dl'),
]
verbs_harness = static_library('harness',
  'case.c', 'end.c', 'expect.c', 'peer.c', 'request.c',
  dependencies: verbs_test_dependencies,
  override_options: ['b_lto=false'],
)

foreach topic : ['atomic', 'channel', 'concurrency', 'counters', 'cq',
                 'datagram', 'death', 'device', 'errors', 'links', 'loss',
                 'memory', 'order', 'process', 'qp', 'retry', 'reuse',
                 'revoke', 'srq', 'transfer', 'window', 'paging', 'xrc',
                 'keys', 'sharing', 'explain', 'unmap']
  executable('test_' + topic, 'test_' + topic + '.c',
    dependencies: verbs_test_dependencies,
    link_with: verbs_harness,
    override_options: ['b_lto=false'],
  )
endforeach
