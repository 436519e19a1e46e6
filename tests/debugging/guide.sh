# shellcheck shell=bash disable=SC2016,SC2154
# The commands in docs/debugging.md print what it shows.
# variants: default

# Addresses, QP numbers, pids and the widths that follow from them.
blur() {
	sed -E 's/(QP|PEERQP|at|rkey)([ =])0x[0-9a-f]+/\1\2X/g; /RTS/s/0x[0-9a-f]+/X/g
		s/pid [0-9]+/pid N/g; s/[0-9]+ ship$/N ship/; s/\s+/ /g; s/ $//'
}

has_lost_a_packet() {
	[[ $(softhca fault list 2>&1) == *'hits 1'* ]]
}

test_three_bugs() {
	local transcript commands

	need tshark
	PATH+=:$BUILD/examples/debugging
	transcript=$(sed -n '/^```console/,/^```$/{/^```/!p}' "$ROOT/docs/debugging.md")
	# The guide sleeps until the program hangs, which a busy machine delays.
	commands=$(sed -n 's/^\$ sleep 1$/wait_until has_lost_a_packet/p; s/^\$ //p' \
		<<<"$transcript")
	assert_contains "$commands" 'ship 3'
	(
		set +e
		trap - ERR
		eval "$commands"
	) >output 2>&1
	diff <(grep -v '^\$ ' <<<"$transcript" | blur) <(blur <output)
}

test_demo() {
	assert_status 0 "$ROOT/scripts/demo-debugging" "$BUILD"
	assert_contains "$stdout" 'ends 64 bytes past rkey'
	assert_contains "$stdout" 'changed before its completion was polled'
}
