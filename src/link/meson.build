link_sources = files(
  'bulk.c',
  'direct.c',
  'endpoint.c',
  'frames.c',
  'inbound.c',
  'loan.c',
  'outbound.c',
  'path.c',
  'peer.c',
  'pool.c',
  'switch.c',
)
