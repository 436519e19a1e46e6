cm_sources = files(
  'addresses.c',
  'connection.c',
  'early.c',
  'listing.c',
  'manager.c',
  'messages.c',
  'ports.c',
  'request.c',
  'sa_client.c',
  'socket_address.c',
)
