ucma_sources = files()
