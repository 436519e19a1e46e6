# shellcheck shell=bash
# perftest's raw_ethernet_{bw,lat,burst_lat,fs_rate}.
# timeout: 30

readonly SERVER_MAC=02:ee:00:00:00:01 CLIENT_MAC=02:ee:00:00:00:02
readonly FRAMES=200 UDP=(-J 192.0.2.2 -j 192.0.2.1 -K 2000 -k 1000)

# on_host HOST PROGRAM [OPTION]...: become the program.
on_host() {
	# It spares a calibration: see tests/tools/stepping_clock.c.
	[[ $HOSTTYPE != x86_64 || $2 == *burst* ]] ||
		export LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$BUILD/tests/tools/libstepping_clock.so
	exec softhca run --host "$1" -- "${@:2}" -d mlx5_1 -F -n "$FRAMES"
}

has_rules() {
	softhca flows | grep -q hits
}

cpu_ticks() {
	awk '{ print $14 + $15 }' "/proc/$1/stat"
}

has_run_past() {
	(($(cpu_ticks "$1") > $2))
}

# has_result FILE: a row has a size, a count and a positive figure.
has_result() {
	awk '$1 ~ /^[0-9]+$/ && $2 > 0 && $5 ~ /^[0-9.]+$/ && $5 > 0' "$1" | grep -q .
}

received_by() {
	softhca run --host "$1" -- \
		cat /sys/class/infiniband/mlx5_1/ports/1/counters/port_rcv_packets
}

# between_hosts REPLIES PROGRAM [OPTION]...
between_hosts() {
	local server

	need "$2"
	softhca up >/dev/null
	on_host server "${@:2}" --server -B $SERVER_MAC -E $CLIENT_MAC >server.out &
	server=$!
	# There is no handshake. A server that spins has posted its receives.
	wait_until has_rules
	wait_until has_run_past "$server" $(($(cpu_ticks "$server") + 3))
	(on_host client "${@:2}" --client -B $CLIENT_MAC -E $SERVER_MAC) >client.out
	wait "$server"
	has_result client.out || fail "no result in: $(<client.out)"
	assert_equal "$(received_by server)" "$FRAMES"
	assert_equal "$(received_by client)" "$1"
}

test_bw() { between_hosts 0 raw_ethernet_bw; }

test_bw_udp() {
	between_hosts 0 raw_ethernet_bw -s 64 "${UDP[@]}"
}

test_lat() { between_hosts "$FRAMES" raw_ethernet_lat; }

# Without the last two options, perftest 4.5 refuses its own default rate limiter,
# and waits for completions that it has not asked for.
# Its server exits as soon as it has posted the last reply, which the adapter's
# own thread may not have seen yet.
# variants: default no-direct rdma-core sanitize
test_burst_lat() {
	between_hosts $((FRAMES / 10)) raw_ethernet_burst_lat --reply_every 10 \
		--rate_limit 10 --cq-mod 1
}

test_fs_rate() {
	need raw_ethernet_fs_rate
	(on_host server raw_ethernet_fs_rate --server -B $SERVER_MAC \
		-E $CLIENT_MAC "${UDP[@]}") >output
	assert_matches "$(<output)" "^$FRAMES +[0-9.]+"
}
