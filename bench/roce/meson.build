executable('udp_ping', 'udp_ping.c', include_directories: src_include)
