netlink_sources = []
