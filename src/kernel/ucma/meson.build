ucma_sources = files(
  'bind.c',
  'connect.c',
  'events.c',
  'file.c',
  'id.c',
  'link.c',
  'multicast.c',
  'network.c',
  'notices.c',
  'query.c',
  'resolve.c',
)
