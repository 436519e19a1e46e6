# The tests build it again, with sanitizers and as a plug-in.
link_sources = files('link.c')
link_include = include_directories('.')

executable('ship', 'ship.c', link_sources, dependencies: verbs)
