no_lto = ['b_lto=false']
link = declare_dependency(
  sources: link_sources,
  include_directories: link_include,
  dependencies: [verbs, threads],
)

executable('traffic', 'traffic.c',
  dependencies: link,
  override_options: no_lto,
)

executable('mistakes', 'mistakes.c',
  dependencies: link,
  override_options: no_lto,
)

# These choose their own sanitizer, or none.
if get_option('b_sanitize') == 'none'
  foreach sanitizer : ['address', 'thread']
    flag = '-fsanitize=' + sanitizer
    if cc.has_link_argument(flag)
      executable('traffic_' + sanitizer, 'traffic.c',
        c_args: flag,
        link_args: flag,
        dependencies: link,
        override_options: no_lto,
      )
    endif
  endforeach

  shared_module('plugin', 'plugin.c', 'traffic.c',
    dependencies: link,
    override_options: no_lto,
  )
  foreach name, rpath : { 'loader': '', 'loader_runpath': '$ORIGIN' }
    executable(name, 'loader.c',
      dependencies: cc.find_library('dl'),
      export_dynamic: true,
      build_rpath: rpath,
      override_options: no_lto,
    )
  endforeach
  if cc.has_link_argument('-static')
    executable('static', 'static.c', link_args: '-static', override_options: no_lto)
  endif
endif

executable('test_log_limit', 'test_log_limit.c',
  include_directories: src_include,
  dependencies: cmocka,
  link_with: common,
)
