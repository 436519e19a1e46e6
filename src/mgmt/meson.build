# opensm's headers include each other as <iba/...> and <complib/...>.
opensm_headers = '-idirafter' + (
  verbs.get_variable(pkgconfig: 'includedir') / 'infiniband'
)
if not cc.has_header('iba/ib_types.h', args: opensm_headers)
  error('iba/ib_types.h is missing: install libopensm-dev or opensm-devel')
endif
add_project_arguments(opensm_headers, language: 'c')

subdir('agents')
subdir('cm')
subdir('performance')
subdir('sa')

mgmt_sources = agent_sources + cm_sources + performance_sources + sa_sources
mgmt_sources += files(
  'cable.c',
  'min_hop.c',
  'subnet.c',
  'subnet_manager.c',
)
