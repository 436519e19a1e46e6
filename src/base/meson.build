base_sources = files(
  'hidden_fd.c',
  'lock.c',
  'log.c',
  'message.c',
  'shared_memory.c',
  'slots.c',
)
