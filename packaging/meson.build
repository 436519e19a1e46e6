# What is installed besides the command, the library and the manual.
datadir = get_option('datadir')
documents = datadir / 'doc' / 'softhca'
top = meson.project_source_root()

install_data('completion.bash',
  rename: 'softhca',
  install_dir: datadir / 'bash-completion' / 'completions',
)
# The pages' relative links lead to these, so each keeps its path.
foreach folder, names : {
  '.': ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', 'LICENSE'],
  'man': ['softhca.1.scd'],
  'tests': ['README.md'],
  'tests/apps': ['test_direct.c'],
  'tests/counters': ['access_register.c'],
}
  foreach name : names
    install_data(top / folder / name, install_dir: documents / folder)
  endforeach
endforeach
foreach folder : ['docs', 'examples']
  install_subdir(top / folder, install_dir: documents)
endforeach
