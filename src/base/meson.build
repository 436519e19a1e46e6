base_sources = files(
  'debuggers.c',
  'findings.c',
  'guest_thread.c',
  'hidden_fd.c',
  'intervals.c',
  'lock.c',
  'log.c',
  'log_file.c',
  'log_limit.c',
  'message.c',
  'shared_memory.c',
  'slots.c',
)
