steering_sources = files(
  'editor.c',
  'rss.c',
  'steer.c',
)
