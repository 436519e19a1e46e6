# shellcheck shell=bash disable=SC2154
# --roce and --allow on the command line, on loopback.
# variants: default sanitize

# shellcheck source=tests/roce/common.sh
. "$ROOT/tests/roce/common.sh"

# udp_sockets PID: print the local addresses of those that it has.
udp_sockets() {
	ss -Hunap | awk -v pid="pid=$1," 'index($0, pid) { print $4 }'
}

test_only_the_named_address_listens() {
	need ss jq
	softhca up
	assert_equal "$(udp_sockets "$(daemon_pid)")" ''
	softhca up --fabric wide --roce "$subnet.2"
	assert_equal "$(udp_sockets "$(daemon_pid --fabric wide)")" "$subnet.2:4791"
	assert_matches "$(softhca run --fabric wide -- ibv_devinfo -v -d mlx5_1)" \
		"GID\\[ *3\\]:\\s*::ffff:$subnet.2, RoCE v2"
	assert_contains "$(softhca status --fabric wide)" "$subnet.2"
}

test_mistakes() {
	assert_status 1 softhca up --roce 203.0.113.7
	assert_contains "$stderr" "'203.0.113.7' is not an address or interface"
	assert_contains "$stderr" 'lo 127.0.0.1'
	assert_status 1 softhca run --roce 0.0.0.0 -- true
	assert_status 2 softhca up --allow 10.0.0.0/8
	assert_contains "$stderr" '--allow goes with --roce'
	for bad in 10.0.0.0/33 10.0.0.0/ 10.0.0.0/-1 10.0.0/8 ::/129 ''; do
		assert_status 2 softhca up --roce "$subnet.2" --allow "$bad"
	done
	assert_status 2 softhca up --roce "$subnet.2" --allow ::/0
	assert_contains "$stderr" 'give an IPv4 subnet'
	assert_status 1 softhca up --roce "$subnet.2" --topology fat-tree:4
	assert_contains "$stderr" 'needs an Ethernet adapter'
	no_fabric_is_left
}

test_a_port_in_use() {
	softhca up --roce "$subnet.2"
	assert_status 1 softhca run --private --roce "$subnet.2" -- true
	assert_contains "$stderr" "UDP port 4791 on $subnet.2 is in use"
	softhca down
	softhca run --private --roce "$subnet.2" -- true
	wait_until no_fabric_is_left
}

test_a_running_fabric_must_match() {
	softhca up --fabric plain
	assert_status 1 softhca run --fabric plain --roce "$subnet.2" -- true
	assert_contains "$stderr" 'running with no --roce'
	softhca up --roce "$subnet.2"
	softhca run --roce "$subnet.2" -- true
	assert_status 1 softhca run --roce "$subnet.2" --allow 0.0.0.0/0 -- true
	assert_contains "$stderr" 'running with another --roce or --allow'
}

test_mpi_uses_the_port_of_a_running_fabric() {
	# shellcheck disable=SC2016 # The inner shell expands them.
	local show=(sh -c 'echo "$UCX_NET_DEVICES $UCX_IB_GID_INDEX [$SOFTHCA_HOST]"')

	softhca up --roce "$subnet.2"
	assert_equal "$(softhca run --mpi -- "${show[@]}")" 'mlx5_1:1 3 []'
	assert_equal "$(eval "$(softhca env --mpi)" && "${show[@]}")" 'mlx5_1:1 3 []'
}

test_local_peers_use_no_socket() {
	need ibv_rc_pingpong
	. "$ROOT/scripts/pair.sh"
	softhca up --roce "$subnet.2"
	run_pair log softhca run -- ibv_rc_pingpong -d mlx5_1 -g 3 -n 10 ::: \
		softhca run -- ibv_rc_pingpong -d mlx5_1 -g 3 -n 10
	assert_equal "$(softhca run -- cat \
		/sys/class/infiniband/mlx5_1/ports/1/counters/port_rcv_packets)" 0
}
