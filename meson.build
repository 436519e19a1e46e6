project('softhca', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.57',
  default_options: [
    'c_std=gnu17',
    'warning_level=2',
    'buildtype=debugoptimized',
    'b_lto=true',
    'b_lto_threads=4',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSOFTHCA_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  '-fno-strict-aliasing',
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  language: 'c',
)

for_hot_functions = cc.get_supported_arguments(
  # A flattened function nests so many checks that GCC would guess its inner
  # paths to be cold, and compile them for size.
  '--param=hot-bb-frequency-fraction=1000000',
  # At link time, GCC does not flatten a function that it has tried to merge.
  '-fno-ipa-icf',
  # Packing a header's fields into vectors costs more than storing each.
  '-fno-tree-slp-vectorize',
)
add_project_arguments(for_hot_functions, language: 'c')
add_project_link_arguments(for_hot_functions, language: 'c')

threads = dependency('threads')
# These go into the library too, which links only libc and exports none of them.
jansson = dependency('jansson', static: true)
deflate = dependency('libdeflate', static: true)
rdmacm = dependency('librdmacm')
verbs = dependency('libibverbs')
# The library takes layouts from rdma-core's headers and links none of it.
verbs_headers = verbs.partial_dependency(compile_args: true, includes: true)
foreach header : ['infiniband/umad_types.h', 'valgrind/memcheck.h']
  cc.has_header(header, dependencies: verbs_headers, required: true)
endforeach
src_include = include_directories('src')

foreach room : ['base', 'wire', 'fabric', 'steering', 'link', 'adapter',
                'kernel', 'preload', 'mgmt', 'daemon', 'cli']
  subdir('src' / room)
endforeach

# What the library and the command both stand on.
common = static_library('common',
  base_sources, wire_sources, fabric_sources, steering_sources, link_sources,
  mgmt_sources,
  include_directories: src_include,
  dependencies: [threads, verbs_headers, deflate, jansson],
  pic: true,
)

preload = shared_module('softhca',
  adapter_sources, kernel_sources, preload_sources,
  include_directories: src_include,
  dependencies: [threads, verbs_headers, cc.find_library('dl')],
  link_with: common,
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now', '-Wl,--exclude-libs,ALL'],
  install: true,
  install_dir: get_option('libdir') / 'softhca',
)

softhca = executable('softhca',
  daemon_sources, cli_sources,
  include_directories: src_include,
  dependencies: [threads, verbs_headers, jansson, dependency('libpcap'),
                 dependency('ncursesw')],
  link_with: common,
  install: true,
)

subdir('man')
subdir('packaging')
if get_option('developer')
  subdir('examples')
  subdir('tests')
  subdir('bench')
endif
