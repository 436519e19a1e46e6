daemon_sources = files()
