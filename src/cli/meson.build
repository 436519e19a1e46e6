# Where the library is installed, seen from the command, so that an installed
# tree can be moved.
library_from_command = ''
foreach part : get_option('bindir').split('/')
  library_from_command += '../'
endforeach
configure_file(
  output: 'paths.h',
  configuration: {
    'LIBRARY_FROM_COMMAND':
      '"@0@"'.format(library_from_command / get_option('libdir') / 'softhca'),
  },
)

cli_sources = files(
  'daemon.c',
  'down.c',
  'env.c',
  'environment.c',
  'fault.c',
  'main.c',
  'options.c',
  'run.c',
  'self.c',
  'status.c',
  'target.c',
  'up.c',
)
