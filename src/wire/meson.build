wire_sources = files(
  'crc32.c',
  'frame.c',
  'gid.c',
  'grh.c',
  'icrc.c',
  'ip_address.c',
  'lrh.c',
  'offload.c',
  'segment.c',
  'toeplitz.c',
  'transport.c',
)
