cm_sources = files(
  'addresses.c',
  'connection.c',
  'manager.c',
  'messages.c',
  'ports.c',
  'sa_client.c',
)
