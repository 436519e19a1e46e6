# shellcheck shell=bash disable=SC2154
# The short form of ./dev soak.
# variants: default no-direct sanitize
# alone: yes
# timeout: 180

test_short() {
	need jq
	assert_status 0 "$BUILD/tests/soak/soak" "$BUILD/tests/soak/worker" 6 1
	assert_matches "$stdout" '^[1-9][0-9]* requests and [1-9][0-9]* MB checked'
}
