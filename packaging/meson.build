# What is installed besides the command, the library and the manual.
datadir = get_option('datadir')
documents = datadir / 'doc' / 'softhca'
top = meson.project_source_root()

install_data('completion.bash',
  rename: 'softhca',
  install_dir: datadir / 'bash-completion' / 'completions',
)
install_data(top / 'README.md', top / 'CHANGELOG.md', top / 'LICENSE',
  install_dir: documents,
)
foreach folder : ['docs', 'examples']
  install_subdir(top / folder, install_dir: documents)
endforeach
