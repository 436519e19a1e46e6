# shellcheck shell=bash disable=SC2154
# UCX between two hosts. The rdma-core variant runs conda-forge's build.
# variants: default rdma-core
# timeout: 120

# shellcheck source=tests/tools/two_hosts.sh
. "$ROOT/tests/tools/two_hosts.sh"

readonly ITERATIONS=30

assert_no_complaint() {
	! grep -E 'UCX +(WARN|ERROR)|softhca:' <<<"$1" || fail 'something complained'
}

# check_batch TRANSPORTS RUN_OPTION TEST:SIZE[:OPTION]...
#
# Each test must report all its iterations, and the ports must count them.
check_batch() {
	local batch=$device.batch wanted='' to_server=0 to_client=0
	local item test size option

	for item in "${@:3}"; do
		IFS=: read -r test size option <<<"$item"
		echo "$test.$size -t $test -s $size $option"
		wanted+="$test.$size $ITERATIONS"$'\n'
		if [[ $test == *get ]]; then
			to_client=$((to_client + size * ITERATIONS))
		else
			to_server=$((to_server + size * ITERATIONS))
		fi
	done >"$batch"
	between_hosts "$to_server" "$to_client" softhca run ${2:+"$2"} -- \
		env "UCX_TLS=$1" "UCX_NET_DEVICES=$device:1" \
		UCX_IB_RX_QUEUE_LEN=256 UCX_IB_RX_BUFS_GROW=256 \
		ucx_perftest -b "$batch" -n "$ITERATIONS" -w 1 -f -v
	assert_no_complaint "$server_output$client_output"
	assert_equal "$(awk -F , '$2 > 0 && $2 ~ /^ *[0-9]+$/ { print $1, $2 + 0 }' \
		<<<"$client_output")" "${wanted%$'\n'}"
}

# Short, copied, zero-copy and by rendezvous; then one-sided and atomic.
readonly RC_TESTS=(tag_lat:8 tag_bw:4000 tag_bw:30000 tag_bw:1000000
	ucp_put_bw:65536 ucp_get:65536 ucp_fadd:8 ucp_cswap:8)
readonly UD_TESTS=(tag_lat:8 tag_bw:100000)

test_rc_verbs() {
	need ucx_perftest
	on_both_devices check_batch rc_verbs,ud_verbs '' "${RC_TESTS[@]}" \
		'tag_lat:16:-E sleep'
}

test_ud_verbs() {
	need ucx_perftest
	on_both_devices check_batch ud_verbs '' "${UD_TESTS[@]}"
}

test_rc_mlx5() {
	need ucx_perftest
	on_both_devices check_batch rc_mlx5,ud_mlx5 --ucx-mlx5 "${RC_TESTS[@]}" \
		'tag_lat:16:-E sleep'
}

test_ud_mlx5() {
	need ucx_perftest
	on_both_devices check_batch ud_mlx5 --ucx-mlx5 "${UD_TESTS[@]}"
}

# chosen_transport [RUN_OPTION]: what UCX takes to reach another machine.
chosen_transport() {
	assert_status 0 softhca run --private "$@" -- \
		ucx_info -d -e -u trma -P inter
	assert_no_complaint "$stdout$stderr"
	sed -En 's/.*lane\[0\]: *[0-9]+:(\w+).*/\1/p' <<<"$stdout"
}

test_the_fastest_transport_is_the_default() {
	need ucx_info
	assert_equal "$(chosen_transport)" rc_verbs
	assert_equal "$(chosen_transport --ucx-mlx5)" rc_mlx5
}
