subdir('sysfs')

kernel_sources = sysfs_sources + files(
  'uverbs/address.c',
  'uverbs/call.c',
  'uverbs/commands.c',
  'uverbs/context.c',
  'uverbs/counters.c',
  'uverbs/cq.c',
  'uverbs/device.c',
  'uverbs/file.c',
  'uverbs/flow.c',
  'uverbs/flow_spec.c',
  'uverbs/memory.c',
  'uverbs/port.c',
  'uverbs/qp.c',
  'uverbs/qp_state.c',
  'uverbs/rss.c',
  'uverbs/srq.c',
  'uverbs/user_memory.c',
  'uverbs/wq.c',
  'uverbs/wrappers.c',
)
