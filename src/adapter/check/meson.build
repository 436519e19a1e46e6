check_sources = files(
  'capacity.c',
  'check.c',
  'holding.c',
  'pinning.c',
  'regions.c',
  'requests.c',
)
