# shellcheck shell=bash disable=SC2016,SC2154
# status, env and fault on a running fabric.
# variants: default sanitize

test_status_describes_hosts() {
	softhca up
	softhca run --host b true
	softhca run --host b true
	assert_equal "$(query '[.hosts[] | .name, .address]')" \
		'["node0","127.0.0.1","b","127.1.0.1"]'
	assert_equal "$(query '[.hosts[1].devices[] | .name, .link_layer,
		(.ports[] | .state, .lid, .rate_gbps == 100)]')" \
		'["mlx5_0","InfiniBand","ACTIVE",3,true,"mlx5_1","Ethernet","ACTIVE",0,true]'
	assert_matches "$(softhca status)" \
		'mlx5_0/1 +InfiniBand +ACTIVE +100 Gb/s \(4X EDR\) +GUID 0x0002c90300000020 +LID 3'
}

test_status_shows_processes_and_traffic() {
	need ibv_rc_pingpong
	local port server

	port=$(free_port)
	softhca run --host a ibv_rc_pingpong -d mlx5_0 -p "$port" -n 10 -s 4096 &
	server=$!
	wait_until is_listening "$port"
	assert_equal "$(query '[.hosts[].processes]')" \
		"[[],[{\"pid\":$server,\"name\":\"ibv_rc_pingpong\"}]]"
	assert_contains "$(softhca status)" "pid $server  ibv_rc_pingpong"
	softhca run ibv_rc_pingpong -d mlx5_0 -p "$port" -n 10 -s 4096 localhost
	wait "$server"
	assert_equal "$(query '[.hosts[].devices[].ports[].traffic |
		.sent_bytes > 40960 and .received_bytes > 40960]')" \
		'[true,false,true,false]'
	assert_equal "$(query '[.hosts[].processes[]]')" '[]'
}

test_env_survives_the_shell() {
	# The runner finds fabrics below its own runtime directory.
	export SOFTHCA_RUNTIME_DIR="$SOFTHCA_RUNTIME_DIR/it's \$a \"b\""
	softhca up --fabric lab
	eval "$(softhca env --fabric lab --host b --no-inline)"
	assert_equal "$SOFTHCA_FABRIC_DIR" "$SOFTHCA_RUNTIME_DIR/lab"
	assert_equal "$SOFTHCA_NO_INLINE${SOFTHCA_NO_DIRECT:-}" 1
	assert_equal "$(cat /sys/class/infiniband/mlx5_1/node_desc)" 'b mlx5_1'
}

test_fault_is_set_listed_and_cleared() {
	softhca up
	assert_equal "$(softhca fault list)" ''
	softhca fault add drop --probability 0.01
	assert_equal "$(softhca fault list)" 'drop probability 0.01 seed 1 hits 0'
	softhca fault add --seed 7 drop --probability 1
	assert_equal "$(softhca fault list)" 'drop probability 1 seed 7 hits 0'
	softhca fault clear
	assert_equal "$(softhca fault list)" ''
}

test_full_fabric() {
	local i

	softhca up
	for i in {1..253}; do
		softhca env --host "h$i" >/dev/null
	done
	assert_status 1 softhca run --host extra true
	assert_contains "$stderr" "host 'extra': every switch port is taken"
	softhca run --host h253 true
	assert_equal "$(query '[.hosts[].devices[].ports[]] |
		[(map(.guid), map(.lid), map(.state)) | unique | length]')" \
		'[508,255,1]'
}
