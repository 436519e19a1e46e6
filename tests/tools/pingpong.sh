# shellcheck shell=bash
# rdma-core's ibv_*_pingpong, on both devices.

# shellcheck source=tests/tools/two_hosts.sh
. "$ROOT/tests/tools/two_hosts.sh"

# More than the receive queue holds, so that it is refilled.
readonly ITERATIONS=200 RECEIVE_DEPTH=64

# check_pingpong TRANSPORT SIZE [OPTION]...
check_pingpong() {
	local bytes=$(($2 * ITERATIONS)) options=("${@:3}") output

	[[ $device == mlx5_0 ]] || options+=(-g "$ROCE_GID_INDEX")
	between_hosts "$bytes" "$bytes" "ibv_$1_pingpong" -d "$device" -c \
		-s "$2" -n "$ITERATIONS" -r "$RECEIVE_DEPTH" "${options[@]}"
	for output in "$server_output" "$client_output"; do
		assert_matches "$output" "^$((2 * bytes)) bytes in "
		assert_matches "$output" "^$ITERATIONS iters in "
		# Wrong data does not change the exit status.
		assert_lacks "$output" 'invalid data'
	done
}

# Not with -e: the program then fails if it has polled an event's entry already,
# which any adapter allows.
check_timestamps() {
	check_pingpong rc 4096 -t
	assert_matches "$client_output" \
		'^Min receive completion clock cycles = [1-9]'
}

pingpong() {
	on_both_devices check_pingpong "$@"
}

test_rc() { pingpong rc 4096; }
test_rc_one_byte() { pingpong rc 1; }
test_rc_large() { pingpong rc 300001; }
test_rc_events() { pingpong rc 4096 -e; }
test_rc_new_post_send() { pingpong rc 4096 -N; }
test_rc_timestamps() { on_both_devices check_timestamps; }

test_uc() { pingpong uc 4096; }
test_uc_large() { pingpong uc 300001; }
test_uc_events() { pingpong uc 4096 -e; }

test_ud() { pingpong ud 1024; }
test_ud_events() { pingpong ud 1024 -e; }

test_srq() { pingpong srq 4096; }
test_srq_events() { pingpong srq 4096 -e; }

# This one has other options, and other output.
check_xsrq() {
	local bytes=$((4096 * ITERATIONS)) options=(-s 4096 -n "$ITERATIONS")

	[[ $device == mlx5_0 ]] || options+=(-g "$ROCE_GID_INDEX")
	between_hosts "$bytes" "$bytes" ibv_xsrq_pingpong -d "$device" "${options[@]}"
	assert_matches "$client_output" '^success$'
}

test_xsrq() { on_both_devices check_xsrq; }

test_rc_on_demand() { pingpong rc 4096 --odp --prefetch; }
test_rc_device_memory() { pingpong rc 4096 --dm; }
