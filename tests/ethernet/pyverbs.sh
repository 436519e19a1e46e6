# shellcheck shell=bash disable=SC2154
# The Ethernet tests of rdma-core's own suite, as Debian ships it.
# variants: default no-inline no-direct

readonly SUITE=/usr/share/doc/rdma-core/tests PYTHON=/usr/bin/python3

# run_suite ARGUMENT...: every test that they select must run and pass.
run_suite() {
	if [[ ! -d $SUITE ]] || ! "$PYTHON" -c 'import pyverbs' 2>/dev/null; then
		skip 'python3-pyverbs, or its tests, are not installed'
	fi
	cp -r "$SUITE" tests
	find tests -name '*.gz' -exec gunzip {} +
	if grep -q "'rdma', 'link'" tests/base.py; then
		skip 'this version of the suite needs RDMA netlink'
	fi
	assert_status 0 softhca run --private -- \
		"$PYTHON" -B tests/run_tests.py --dev mlx5_1 -v "$@"
	assert_matches "$stderr" '^Ran [1-9]'
	assert_matches "$stderr" '^OK$'
}

test_flow() { run_suite -k test_flow.; }
test_rss() { run_suite -k test_rss_traffic.; }
test_raw_timestamps() { run_suite -k _raw_traffic; }

test_raw_qp() {
	((EUID == 0)) || skip 'the suite makes raw QPs only as root'
	run_suite -k _raw_qp
}
