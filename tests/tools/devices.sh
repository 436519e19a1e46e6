# shellcheck shell=bash
# rdma-core's programs that list, describe and watch devices.
# shellcheck disable=SC2154 # lib.sh sets stdout and stderr.

# on_host HOST COMMAND...: it must succeed in silence. Sets `stdout`.
on_host() {
	assert_status 0 softhca run --host "$1" -- "${@:2}"
	assert_equal "$stderr" ''
}

# field NAME: its first value in ibv_devinfo's `stdout`.
field() {
	awk -v name="$1:" '$1 == name { print $2; exit }' <<<"$stdout"
}

test_ibv_devices_lists_distinct_adapters() {
	local host rows=''

	softhca up
	for host in alice bob; do
		on_host "$host" ibv_devices
		stdout=$(tail -n +3 <<<"$stdout")
		assert_equal "$(awk '{ print $1 }' <<<"$stdout" | sort | xargs)" \
			'mlx5_0 mlx5_1'
		rows+=$stdout$'\n'
	done
	assert_equal "$(grep -Eo '[0-9a-f]{16}$' <<<"$rows" | sort -u | wc -l)" 4
}

test_ibv_devinfo_describes_a_connectx() {
	local device

	for device in mlx5_0 mlx5_1; do
		on_host alice ibv_devinfo -d "$device"
		assert_equal "$(field hca_id)" "$device"
		assert_equal "$(field vendor_id)" 0x02c9
		assert_equal "$(field vendor_part_id)" 4119
		assert_equal "$(field phys_port_cnt)" 1
		assert_equal "$(field state)" PORT_ACTIVE
	done
}

test_ibv_devinfo_shows_infiniband_addresses() {
	local lid

	softhca up
	on_host alice ibv_devinfo -v -d mlx5_0
	assert_equal "$(field link_layer)" InfiniBand
	assert_matches "$stdout" 'GID\[ +0\]:\s+fe80:'
	lid=$(field port_lid)
	on_host bob ibv_devinfo -d mlx5_0
	((lid > 0 && $(field port_lid) > 0 && $(field port_lid) != lid)) ||
		fail "the LIDs are $lid and $(field port_lid)"
}

test_ibv_devinfo_shows_roce_addresses() {
	on_host alice ibv_devinfo -v -d mlx5_1
	assert_equal "$(field link_layer)" Ethernet
	assert_equal "$(field port_lid)" 0
	assert_matches "$stdout" 'GID\[ +0\]:\s+fe80:.*, RoCE v1'
	assert_matches "$stdout" 'GID\[ +1\]:\s+fe80:.*, RoCE v2'
	assert_matches "$stdout" 'GID\[ +2\]:.*:ffff:7f.*, RoCE v1'
	assert_matches "$stdout" 'GID\[ +3\]:\s+::ffff:127\..*, RoCE v2'
}

test_ibv_asyncwatch_sees_the_fabric_end() {
	local device

	softhca up
	for device in mlx5_0 mlx5_1; do
		softhca run -- ibv_asyncwatch -d "$device" &>"$device.out" &
		wait_until grep -qs "^$device: async event FD [0-9]" "$device.out"
	done
	assert_equal "$(cat mlx5_?.out | wc -l)" 2

	softhca down
	for device in mlx5_0 mlx5_1; do
		wait_until grep -q IBV_EVENT_DEVICE_FATAL "$device.out"
	done
}
