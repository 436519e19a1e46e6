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

# On hardware, raw packet QPs do need a privilege.
# variants: default sanitize
test_they_pass_the_checks() {
	local example

	for example in count_flow spread_vxlan; do
		assert_status 0 softhca run --private --check --ignore privilege -- \
			"$BUILD/examples/ethernet/$example"
		assert_equal "$stderr" ''
	done
}
