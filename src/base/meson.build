base_sources = files(
  'hidden_fd.c',
  'log.c',
  'message.c',
  'shared_memory.c',
)
