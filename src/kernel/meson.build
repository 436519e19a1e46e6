kernel_sources = files()
