wire_sources = files(
  'frame.c',
  'gid.c',
  'grh.c',
  'icrc.c',
  'offload.c',
  'segment.c',
  'toeplitz.c',
  'transport.c',
)
