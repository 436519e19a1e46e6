umad = dependency('libibumad')

executable('set_fec', 'set_fec.c', dependencies: umad)
