mgmt_sources = files()
