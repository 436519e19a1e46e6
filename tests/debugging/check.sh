# shellcheck shell=bash disable=SC2016,SC2154
# `run --check`: each bug is found, and is not once it is mended.
# variants: default sanitize
readonly MISTAKES=$BUILD/tests/debugging/mistakes
CHECK=(softhca run --private --check)

# finds CASE KIND REGEX
finds() {
	assert_status 3 "${CHECK[@]}" "$MISTAKES" "$1"
	assert_matches "$stderr" "^softhca: check: $2: .*$3"
	assert_matches "$stderr" '^softhca: check: [0-9]+ findings?$'
	assert_status 0 "${CHECK[@]}" "$MISTAKES" "$1" mended
	assert_equal "$stderr" ''
}

test_changed_buffer() {
	local name

	for name in changed changed_{late,not_inline,extended,before_event,before_reply}; do
		finds "$name" buffer 'WRITE of [0-9]+ bytes at 0x.* changed before its'
	done
	finds changed_unsignaled buffer 'unsignaled WRITE of 2048 bytes'
}

test_unmapped_memory() {
	finds unmapped memory 'unmapped before its completion'
	finds unmapped_before_post memory 'WRITE needs 2048 bytes'
	finds unmapped_receive memory 'a receive needs 2048 bytes'
	finds unmapped_idle_receive memory 'under 1 of its posted receives'
}

test_memory_that_is_mapped_again() {
	finds remapped memory 'WRITE needs 2048 bytes .* unmapped or freed'
	finds remapped_target memory 'WRITE needs 2048 bytes .* unmapped or freed'
}

test_deregistered_region() {
	finds deregistered memory 'in 1 send requests and 0 receives'
	finds deregistered_receive memory 'in 0 send requests and 1 receives'
	finds deregistered_shared_receive memory 'and 1 receives'
}

test_memory_of_a_datagram() {
	finds deregistered_datagram memory 'SEND was deregistered or unmapped'
	finds unmapped_datagram memory 'SEND was deregistered or unmapped'
}

test_small_cq() {
	finds cq_below_queue cq '16 send requests, and their CQ only 3'
	finds cq_below_requests cq '17 completions are due on a CQ of 15'
	finds cq_after_reset cq '17 completions are due'
}

# variants: default
test_leaks() {
	finds leak_at_exit leak 'exits with 1 QP, 1 CQ, 1 MR, 1 PD left on mlx5_0'
	finds leak_at_close leak 'closes the device with 1 PD left on mlx5_1'
}

test_locked_memory() {
	ulimit -l 96 2>/dev/null || skip 'the limit is lower still'
	finds memlock memlock 'makes 128 KiB, and `ulimit -l` is 96 KiB'
}

test_what_hardware_refuses() {
	finds read_depth hardware 'max_dest_rd_atomic of 1'
	finds drained hardware SQD
	finds nobodys_address hardware ETIMEDOUT
}

test_what_needs_privilege() {
	if ((EUID == 0)); then
		CHECK=(setpriv --bounding-set=-net_raw "${CHECK[@]}")
		"${CHECK[@]:0:2}" true || skip 'capabilities cannot be dropped'
	fi
	finds controlled_qkey privilege 'Q_Key 0x80010000'
	finds raw privilege CAP_NET_RAW
}

test_completions_are_held_back() {
	assert_equal "$(softhca run --private "$MISTAKES" order)" send
	assert_status 0 "${CHECK[@]}" "$MISTAKES" order
	assert_equal "$stdout" reply
	assert_status 0 "${CHECK[@]}" "$MISTAKES" error_order
	assert_status 0 "${CHECK[@]}" "$MISTAKES" long_run
}

test_nothing_is_checked_unless_asked() {
	assert_status 0 softhca run --private "$MISTAKES" changed
	assert_equal "$stderr" ''
}

test_ignoring() {
	assert_status 0 "${CHECK[@]}" --ignore leak,buffer "$MISTAKES" changed
	assert_equal "$stderr" ''
	assert_status 3 "${CHECK[@]}" --ignore leak --quiet "$MISTAKES" changed
	assert_contains "$stderr" 'check: buffer'
	assert_status 2 "${CHECK[@]}" --ignore leak,buff true
	assert_contains "$stderr" "'leak,buff': choose from buffer, memory, cq"
	assert_status 2 softhca run --ignore leak true
}

test_findings_of_the_whole_job_count() {
	assert_status 3 "${CHECK[@]}" sh -c '"$0" changed; "$0" drained; true' "$MISTAKES"
	assert_contains "$stderr" 'check: 2 findings'
	assert_status 3 "${CHECK[@]}" sh -c '"$@"; true' sh "${CHECK[@]}" "$MISTAKES" changed
	assert_status 7 "${CHECK[@]}" sh -c '"$0" changed; exit 7' "$MISTAKES"
}

test_signals_and_streams_are_the_commands() {
	local pid status=0

	assert_equal "$(echo words | "${CHECK[@]}" cat)" words
	assert_status 127 "${CHECK[@]}" ./absent
	assert_status $((128 + 10)) "${CHECK[@]}" sh -c 'kill -USR1 $$'
	"${CHECK[@]}" sh -c 'trap "exit 9" TERM; : >ready; while :; do sleep 0.02; done' &
	pid=$!
	wait_until test -e ready
	kill "$pid"
	wait "$pid" || status=$?
	assert_equal "$status" 9
}
