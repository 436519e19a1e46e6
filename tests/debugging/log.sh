# shellcheck shell=bash disable=SC2016,SC2154
# Where explanations go.
# variants: default sanitize
readonly MISTAKES=$BUILD/tests/debugging/mistakes
readonly RUN=(softhca run --private)

test_one_line_for_one_failure() {
	assert_status 0 "${RUN[@]}" "$MISTAKES" error_order
	assert_matches "$stderr" '^softhca: .*WRITE of 8 bytes'
	assert_equal "$(wc -l <<<"$stderr")" 1
	assert_status 0 "${RUN[@]}" --quiet "$MISTAKES" error_order
	assert_equal "$stderr" ''
}

test_json_lines() {
	need jq
	assert_status 3 "${RUN[@]}" --quiet --check --host web --log 'a "log"' \
		sh -c 'cd / && "$0" error_order && "$0" changed' "$MISTAKES"
	assert_equal "$(jq -r '"\(.kind) \(.program) \(.host)"' 'a "log"')" \
		$'explanation mistakes web\nfinding mistakes web'
	jq -se 'all(.pid > 0 and .time > 1e9) and
		(.[0].message | contains("WRITE of 8 bytes"))' 'a "log"'
}

test_a_log_that_cannot_be_written() {
	assert_status 1 "${RUN[@]}" --log absent/log true
	assert_contains "$stderr" "--log: cannot write to 'absent/log'"
	assert_status 0 "${RUN[@]}" --log /dev/full "$MISTAKES" error_order
	assert_contains "$stderr" 'cannot write to /dev/full'
}

test_a_closed_pipe_does_not_end_the_program() {
	exec 3> >(true)
	wait $!
	"${RUN[@]}" "$MISTAKES" error_order 2>&3
}
