wire_sources = files(
  'frame.c',
  'gid.c',
  'grh.c',
  'offload.c',
  'segment.c',
  'toeplitz.c',
)
