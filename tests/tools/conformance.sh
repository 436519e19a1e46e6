# shellcheck shell=bash disable=SC2154
# rdma-core's own suite.
# variants: default
# timeout: 300

run_suite() {
	[[ -d /usr/share/doc/rdma-core/tests ]] ||
		skip 'python3-pyverbs, or its tests, are not installed'
	assert_status 0 "$ROOT/scripts/conformance" "$BUILD" "$1"
	assert_matches "$stdout" "^$1: [0-9]+ of [0-9]+ tests pass, and none fails"
}

test_infiniband() { run_suite mlx5_0; }
test_ethernet() { run_suite mlx5_1; }
