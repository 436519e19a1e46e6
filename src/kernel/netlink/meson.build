netlink_sources = files(
  'devices.c',
  'nldev.c',
  'replies.c',
  'resources.c',
  'socket.c',
  'statistics.c',
)
