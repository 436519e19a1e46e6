# shellcheck shell=bash disable=SC2154
# The programs in examples/ethernet/, as the demo runs them.
# variants: default no-inline no-direct

test_demo() {
	assert_status 0 "$ROOT/scripts/demo-ethernet" "$BUILD"
	assert_equal "$stderr" ''
	assert_contains "$stdout" 'counted 80 packets, 8000 bytes'
	assert_matches "$stdout" '^outer hash .* 100\.0%'
	assert_matches "$stdout" '^inner hash( +2[0-9]\.[0-9]%){4}$'
}
