# shellcheck shell=bash
# Taking captures, and reading them with tshark.

# start_capture FILE [OPTION]...: sets `recorder` to its PID.
start_capture() {
	softhca capture -w "$@" 2>"$1.err" &
	recorder=$!
	wait_until grep -qs capturing "$1.err"
}

stop_capture() {
	kill "$recorder"
	wait "$recorder"
}

# fields FILE FILTER FIELD...: a line for each packet. tshark's guesses at what
# a payload holds are off, because the payloads here are arbitrary.
fields() {
	local field options=(-o ip.check_checksum:TRUE -o udp.check_checksum:TRUE
		--disable-heuristic mellanox_eoib --disable-heuristic eth_over_ib
		--disable-protocol rpcordma)

	for field in "${@:3}"; do
		options+=(-e "$field")
	done
	LD_PRELOAD='' tshark -n -r "$1" -Y "$2" -T fields -E separator=' ' \
		-E occurrence=f "${options[@]}" 2>tshark.err ||
		fail "tshark: $(<tshark.err)"
}

# assert_sound FILE [CORRUPTED]: all is InfiniBand transport, nothing is
# malformed, and that many packets have a wrong ICRC.
assert_sound() {
	local counts

	assert_equal "$(fields "$1" '!infiniband.bth || _ws.malformed ||
		_ws.expert.severity >= warning' frame.number _ws.expert.message)" ''
	counts=$(LD_PRELOAD='' python3 "$ROOT/tests/faults/check_crcs.py" "$1")
	assert_matches "$counts" "^[1-9][0-9]* ${2:-0}\$"
}
