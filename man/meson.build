scdoc = find_program('scdoc', required: false)

if scdoc.found()
  custom_target('softhca.1',
    input: 'softhca.1.scd',
    output: 'softhca.1',
    command: ['sh', '-c', '"$0" < "$1"', scdoc, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
