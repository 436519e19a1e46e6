# tests/run finds and runs what is built here: see README.md.
fs = import('fs')
cmocka = dependency('cmocka', required: false, disabler: true)

foreach folder : ['unit', 'verbs', 'preload', 'cli', 'tools', 'ethernet',
                 'topology', 'management', 'counters', 'cm', 'apps',
                 'debugging', 'faults', 'views', 'roce', 'soak', 'fuzz']
  if fs.is_file(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
