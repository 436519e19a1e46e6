# Where the library is installed, seen from the command, so that an installed
# tree can be moved.
library_from_command = run_command('realpath', '-ms', '--relative-to',
  get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir') / 'softhca',
  check: true,
).stdout().strip()
configure_file(
  output: 'paths.h',
  configuration: {'LIBRARY_FROM_COMMAND': '"@0@"'.format(library_from_command)},
)

subdir('capture')
subdir('counters')
subdir('ethernet')
subdir('faults')
subdir('views')

cli_sources = cli_capture_sources + cli_counters_sources + cli_ethernet_sources
cli_sources += cli_faults_sources + cli_views_sources + files(
  'background.c',
  'blueprint.c',
  'checked_run.c',
  'daemon.c',
  'doctor.c',
  'down.c',
  'env.c',
  'environment.c',
  'link.c',
  'link_settings.c',
  'main.c',
  'middleware.c',
  'number.c',
  'options.c',
  'output_file.c',
  'port_name.c',
  'program.c',
  'roce_options.c',
  'route.c',
  'route_ends.c',
  'run.c',
  'self.c',
  'status.c',
  'status_text.c',
  'supervisor.c',
  'target.c',
  'topology.c',
  'up.c',
)
