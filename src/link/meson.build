link_sources = files(
  'bulk.c',
  'direct.c',
  'endpoint.c',
  'inbound.c',
  'loan.c',
  'outbound.c',
  'path.c',
  'peer.c',
  'pool.c',
)
