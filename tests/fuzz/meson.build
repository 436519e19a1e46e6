fuzz_targets = static_library('fuzz_targets',
  '../ethernet/packet.c',
  'command.c',
  'command_cm.c',
  'command_mad.c',
  'command_netlink.c',
  'command_verbs.c',
  'daemon.c',
  'ends.c',
  'frame.c',
  'fuzz.c',
  'local_daemon.c',
  'mad.c',
  'roce.c',
  'topology.c',
  'wqe.c',
  objects: softhca.extract_objects(daemon_sources),
  include_directories: src_include,
  dependencies: [cmocka, verbs_headers],
)
fuzz_dependencies = [cmocka, threads, verbs, dependency('libmlx5')]

executable('replay', 'replay.c',
  export_dynamic: true,
  include_directories: src_include,
  dependencies: fuzz_dependencies,
  link_with: [fuzz_targets, common],
)

# Only `./dev fuzz` builds this, with clang.
executable('fuzzer', 'libfuzzer.c',
  include_directories: src_include,
  dependencies: fuzz_dependencies,
  link_with: [fuzz_targets, common],
  link_args: '-fsanitize=fuzzer',
  export_dynamic: true,
  build_by_default: false,
)
