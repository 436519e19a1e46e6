# shellcheck shell=bash disable=SC2154
# `softhca counter`, `reg` and `sysfs`.
# variants: default sanitize

readonly COUNTERS=class/infiniband/mlx5_0/ports/1/counters

test_counter_takes_either_name_and_the_enclosing_host() {
	softhca up
	softhca run --host alice -- softhca counter set mlx5_0/1 SymbolErrorCounter 12
	assert_equal "$(softhca counter get alice/mlx5_0/1 symbol_error)" 12
	assert_equal "$(softhca counter get mlx5_0/1 symbol_error)" 0
	assert_matches "$(softhca counter get alice/mlx5_0/1)" '^symbol_error +12$'
	assert_equal "$(softhca counter get --json alice/mlx5_0/1 | jq .symbol_error)" 12
	assert_equal "$(softhca counter get --json alice/mlx5_0/1 symbol_error | jq -c .)" \
		'{"symbol_error":12}'
}

test_counter_takes_the_names_of_lane_counters() {
	local PATH=$PATH:/usr/sbin

	need perfquery
	softhca up
	softhca counter set mlx5_0/1 FECCorrectableSymbolCtr 40
	assert_matches "$(softhca run -- perfquery -T)" '^FECCorrectableSymbolCtrLane0:\.+10$'
	softhca link mlx5_0/1 set fec=ll-rs
	softhca counter set mlx5_0/1 FECCorrectableBlockCtr 400
	assert_matches "$(softhca run -- perfquery -T)" '^FECCorrectableBlockCtrLane0:\.+100$'
	assert_equal "$(softhca counter get mlx5_0/1 FECCorrectableBlockCtr)" 400
}

test_counter_sets_hardware_counters() {
	softhca up
	softhca counter set mlx5_1/1 out_of_buffer $(((1 << 32) + 5))
	assert_equal "$(softhca run -- cat \
		/sys/class/infiniband/mlx5_1/ports/1/hw_counters/out_of_buffer)" 5
}

# assert_refused STATUS MESSAGE ARGUMENT...
assert_refused() {
	assert_status "$1" softhca "${@:3}"
	assert_contains "$stderr" "$2"
	assert_equal "$stdout" ''
}

test_mistakes() {
	local value

	assert_refused 1 'softhca up' counter get mlx5_0/1
	assert_refused 1 'softhca up' reg PPCNT mlx5_0/1 --group 0x20
	assert_refused 1 'softhca up' sysfs tree
	softhca up
	assert_refused 2 usage: counter
	assert_refused 2 usage: counter set mlx5_0/1 symbol_error
	assert_refused 2 "'symbols' is not a counter" counter get mlx5_0/1 symbols
	assert_refused 1 'no port mlx5_0/2' counter get mlx5_0/2
	for value in '' 1x 0x 1.5 9223372036854775808; do
		assert_refused 2 'whole number' counter set mlx5_0/1 symbol_error "$value"
	done
	assert_refused 2 'choose PPCNT' reg PTYS mlx5_0/1 --group 0
	assert_refused 2 'needs --group' reg PPCNT mlx5_0/1
	assert_refused 2 '0x20 (InfiniBand)' reg PPCNT mlx5_0/1 --group 20
	assert_refused 2 usage: sysfs
	touch file
	assert_refused 1 'Not a directory' sysfs file
}

file_holds() {
	[[ $(<"$1") == "$2" ]]
}

# start_copy COMMAND...: run it until its tree is ready, and set `job`.
start_copy() {
	timeout --foreground 50 "$@" >copy.log &
	job=$!
	wait_until grep -q 'is ready' copy.log
}

test_sysfs_follows_the_fabric_and_ends_with_it() {
	softhca up
	start_copy softhca sysfs --host alice tree
	assert_equal "$(<tree/class/infiniband/mlx5_1/node_desc)" 'alice mlx5_1'
	assert_equal "$(<tree/class/infiniband_mad/umad0/ibdev)" mlx5_0
	exec {old}<"tree/$COUNTERS/link_downed"
	softhca counter set alice/mlx5_0/1 link_downed 7
	wait_until file_holds "tree/$COUNTERS/link_downed" 7
	# The file was replaced, not written to under its reader.
	assert_equal "$(cat <&"$old")" 0
	softhca down
	wait "$job"
	assert_equal "$(ls -A tree)" class
}

test_sysfs_for_another_host_under_run() {
	softhca up
	start_copy softhca run --host alice -- softhca sysfs --host bob tree
	assert_equal "$(<tree/class/infiniband/mlx5_0/node_desc)" 'bob mlx5_0'
}

# metrics_have PORT LINE
metrics_have() {
	curl -sS --noproxy '*' --max-time 5 -o metrics "http://127.0.0.1:$1/metrics" &&
		grep -qxF "$2" metrics
}

# variants: default
test_node_exporter() {
	local port labels='{device="mlx5_0",port="1"}'

	need prometheus-node-exporter curl
	softhca up
	start_copy softhca sysfs tree
	port=$(free_port)
	timeout --foreground 50 prometheus-node-exporter --path.sysfs=tree \
		--web.listen-address="127.0.0.1:$port" \
		--collector.disable-defaults --collector.infiniband &
	wait_until is_listening "$port"
	metrics_have "$port" "node_infiniband_state_id$labels 4"
	assert_contains "$(<metrics)" \
		'node_infiniband_rate_bytes_per_second{device="mlx5_1",port="1"} 1.25e+10'

	softhca counter set mlx5_0/1 port_rcv_data 1000
	wait_until metrics_have "$port" \
		"node_infiniband_port_data_received_bytes_total$labels 4000"
	softhca link mlx5_0/1 down
	wait_until metrics_have "$port" "node_infiniband_link_downed_total$labels 1"
	wait_until metrics_have "$port" "node_infiniband_state_id$labels 1"
}
