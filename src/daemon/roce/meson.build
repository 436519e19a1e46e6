daemon_roce_sources = files(
  'attachment.c',
  'delivery.c',
  'gateway.c',
  'mads.c',
  'socket.c',
)
