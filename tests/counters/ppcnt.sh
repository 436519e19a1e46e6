# shellcheck shell=bash
# PPCNT, in band and through `softhca reg`.
# variants: default sanitize
# fabric: private

# shellcheck source=tests/counters/common.sh
. "$ROOT/tests/counters/common.sh"

readonly QUERY=1 WRITE=2 PPCNT=0x5008
# Group 0x20 after number_counters, up to where an SMP ends.
readonly NUMBERED=0001020300040005000600070809\
00ab000c000d0000000e0000000f0000001000000011

# header PORT GROUP [CLEAR]
header() {
	printf '00%02x00%02x%02x000000' "$1" "$2" $((${3:-0} << 7))
}

zeros() {
	printf '%0*d' $((2 * $1)) 0
}

# access smp|vendor METHOD HEADER [LID]: print the status and the register.
access() {
	"$BUILD/tests/counters/access_register" "$1" "${4:-$(own_lid)}" "$2" \
		"$PPCNT" "$3"
}

test_infiniband_group_bit_for_bit() {
	local header

	header=$(header 1 0x20)
	number_counters "$PORT"
	assert_equal "$(access smp $QUERY "$header")" "0 $header$NUMBERED"
	assert_equal "$(access vendor $QUERY "$header")" \
		"0 $header${NUMBERED}00000012$(zeros 156)"
}

test_clear_flag() {
	local method clearing reading

	clearing=$(header 1 0x20 1) reading=$(header 1 0x20)
	for method in $QUERY $WRITE; do
		number_counters "$PORT"
		assert_equal "$(access smp "$method" "$clearing")" "0 $clearing$NUMBERED"
		assert_equal "$(access vendor $QUERY "$reading")" "0 $reading$(zeros 196)"
	done
}

test_physical_layer_group_in_band() {
	local name value=0 expected reply

	for name in symbol_error sync_headers_errors edpl_bip_errors \
		fc_fec_{corrected,uncorrectable}_blocks \
		rs_fec_{corrected,uncorrectable}_blocks \
		rs_fec_corrected_symbols link_downed; do
		softhca counter set "$PORT" "$name" $((value += 100))
	done
	expected=$(printf %016x 100 200 75{,,,} 100{,,,} 125{,,,} 600 700 0 0 \
		800 200{,,,})$(printf %08x 900)
	reply=$(access vendor $QUERY "$(header 1 0x12)")
	# What is skipped is the header and the time.
	assert_equal "${reply:0:2}${reply:34}" "0 $expected"
}

test_switch_ports_in_band() {
	find_switch
	softhca counter set "$switch_guid/3" symbol_error 0xbeef
	softhca counter set "$switch_guid/4" rs_fec_corrected_blocks 1
	assert_contains "$(access smp $QUERY "$(header 3 0x20)" "$switch_lid")" \
		"0 $(header 3 0x20)beef"
	access vendor $WRITE "$(header 255 0x3f 1)" "$switch_lid"
	assert_equal "$(softhca counter get "$switch_guid/3" symbol_error)" 0
	assert_equal "$(softhca counter get "$switch_guid/4" rs_fec_corrected_blocks)" 0
}

test_refusals_in_band() {
	local header

	for header in "$(header 2 0x20)" "$(header 255 0x20)" \
		"$(header 1 0x30)" "$(header 1 0x3f)"; do
		assert_matches "$(access vendor $QUERY "$header")" '^7 '
	done
	header=$(header 1 0x20)
	assert_matches "$(access smp 3 "$header")" '^6 '
	assert_matches "$("$BUILD/tests/counters/access_register" smp \
		"$(own_lid)" $QUERY 0x5009 "$header")" '^4 '
}

test_command_on_both_devices() {
	local port names

	mapfile -t names < <(cut -d ' ' -f 3 <<<"$PORT_COUNTERS")
	for port in mlx5_{0,1}/1; do
		number_counters "$port"
		assert_equal "$(ppcnt "$port" 0x20 "${names[@]}")" "$(echo {1..18})"
		assert_equal "$(ppcnt "$port" 32 link_overrun_errors)" $((0xab))
		assert_matches "$(softhca reg PPCNT "$port" --group 0x20 --clear)" \
			'^vl_15_dropped +13$'
		assert_equal "$(softhca reg PPCNT "$port" --group 0x20 --json | jq add)" 0
	done
}

test_ethernet_group() {
	local port names=(a_frames_{transmitted,received}_ok
		a_octets_{transmitted,received}_ok a_frame_check_sequence_errors)

	for port in mlx5_{0,1}/1; do
		number_counters "$port"
	done
	assert_equal "$(ppcnt mlx5_1/1 0 "${names[@]}")" '16 17 56 60 4'
	assert_equal "$(ppcnt mlx5_0/1 0 "${names[@]}")" '0 0 0 0 0'
}

test_clearing_a_group_restarts_its_clock_and_spares_the_rest() {
	local day=86400000

	softhca counter set "$PORT" time_since_last_clear $day
	softhca counter set "$PORT" port_rcv_errors 3
	(($(ppcnt "$PORT" 0x12 time_since_last_clear) >= day))
	softhca reg PPCNT "$PORT" --group 0x12 --clear
	(($(ppcnt "$PORT" 0x12 time_since_last_clear) < day))
	assert_equal "$(ppcnt "$PORT" 0x20 port_rcv_errors)" 3
}
