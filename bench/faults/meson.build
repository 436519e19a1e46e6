executable('loopback', 'loopback.c', include_directories: src_include)
