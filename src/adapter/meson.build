adapter_sources = files()
