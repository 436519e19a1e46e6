# shellcheck shell=bash disable=SC2154
# perfquery, PPCNT and sysfs tell one story about traffic and noise.
# variants: default sanitize
# fabric: private

# shellcheck source=tests/counters/common.sh
. "$ROOT/tests/counters/common.sh"
# shellcheck source=scripts/pair.sh
. "$ROOT/scripts/pair.sh"

readonly ITERATIONS=100 SIZE=4096

# assert_views_agree DEVICE. perfquery cannot reach an Ethernet port.
assert_views_agree() {
	local name in_register in_sysfs register value pma=''

	register=$(softhca reg PPCNT "$1/1" --group 0x20)
	[[ $1 == mlx5_1 ]] || pma=$(perfquery)
	while read -r name _ in_register in_sysfs; do
		[[ $in_sysfs ]] || continue
		value=$(<"/sys/class/infiniband/$1/ports/1/counters/$in_sysfs")
		assert_matches "$register" "^$in_register +$value\$"
		[[ -z $pma ]] || assert_equal "$(field "$pma" "$name")" "$value"
	done <<<"$PORT_COUNTERS"
}

# pingpong DEVICE: between this host and another.
pingpong() {
	local command=(ibv_rc_pingpong -d "$1" -n "$ITERATIONS" -s "$SIZE")

	[[ $1 == mlx5_0 ]] || command+=(-g 3)
	run_pair log softhca run --host other -- "${command[@]}" ::: "${command[@]}"
}

test_after_traffic() {
	local device name

	for device in mlx5_0 mlx5_1; do
		number_counters "$device/1"
		pingpong "$device"
		for name in port_{xmit,rcv}_data; do
			counter_reaches "$device/1" "$name" $((ITERATIONS * SIZE / 4))
		done
		assert_views_agree "$device"
	done
}

test_the_switch_counts_too_and_resets_alone() {
	local received

	find_switch
	pingpong mlx5_0
	received=$(field "$(perfquery -x "$switch_lid" "$switch_port")" PortRcvData)
	((received >= ITERATIONS * SIZE / 4))
	perfquery -R "$switch_lid" "$switch_port"
	(($(field "$(perfquery -x "$switch_lid" "$switch_port")" PortRcvData) < SIZE))
	counter_reaches "$PORT" port_xmit_data "$received"
}

test_saturated() {
	softhca counter set "$PORT" symbol_error 65536
	softhca counter set "$PORT" link_downed 256
	softhca counter set "$PORT" local_link_integrity_errors 16
	assert_equal "$(ppcnt "$PORT" 0x20 symbol_error_counter link_overrun_errors)" '65535 240'
	assert_views_agree mlx5_0
}

test_noise_is_found_and_cured() {
	find_switch
	softhca link "$PORT" set fec=none ber=1e-8
	wait_until counter_reaches "$PORT" symbol_error 20
	assert_status 1 ibqueryerrors
	assert_matches "$stdout" "port $switch_port: \[SymbolErrorCounter == [1-9]"
	assert_contains "$stdout" '2 ports have errors'

	softhca link "$PORT" set fec=rs
	assert_views_agree mlx5_0
	assert_status 1 ibqueryerrors --clear-errors
	wait_until counter_reaches "$PORT" rs_fec_corrected_blocks 20
	assert_status 0 ibqueryerrors
	(($(field "$(perfquery -T)" PortFECCorrectableBlockCtr) >= 20))
	assert_equal "$(ppcnt "$PORT" 0x12 rs_fec_uncorrectable_blocks symbol_errors)" '0 0'
}

test_noise_beyond_what_fec_corrects() {
	local blocks

	softhca link mlx5_1/1 set ber=3e-4
	wait_until counter_reaches mlx5_1/1 rs_fec_uncorrectable_blocks 20
	softhca link mlx5_1/1 set ber=0
	blocks=$(softhca counter get mlx5_1/1 rs_fec_uncorrectable_blocks)
	assert_equal "$(ppcnt mlx5_1/1 0x12 symbol_errors rs_fec_uncorrectable_blocks)" \
		"$blocks $blocks"
	assert_views_agree mlx5_1
}
