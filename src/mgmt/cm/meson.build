cm_sources = files(
  'addresses.c',
)
