preload_sources = files()
