link_sources = files(
  'direct.c',
  'endpoint.c',
  'inbound.c',
  'loan.c',
  'outbound.c',
  'path.c',
  'peer.c',
  'pool.c',
)
