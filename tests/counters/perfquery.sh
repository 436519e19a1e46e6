# shellcheck shell=bash disable=SC2154
# The performance management agent, through perfquery and ibqueryerrors.
# variants: default sanitize
# fabric: private

# shellcheck source=tests/counters/common.sh
. "$ROOT/tests/counters/common.sh"

# Print this port's counters, in the order of PORT_COUNTERS.
port_counters() {
	local names

	mapfile -t names < <(cut -d ' ' -f 1 <<<"$PORT_COUNTERS")
	fields "$(perfquery -x)" "${names[@]}"
}

# assert_numbered OUTPUT: it shows what number_counters has set. Without -x,
# libibmad prints VL15Dropped's bytes as QP1Dropped, so that has its own case.
assert_numbered() {
	local name value=0

	while read -r name _; do
		value=$((value + 1))
		[[ $name == QP1Dropped ]] || assert_equal "$(field "$1" "$name")" "$value"
	done <<<"$PORT_COUNTERS"
}

test_capabilities() {
	assert_contains "$(perfquery -x)" '(CapMask: 0xF300 CapMask2: 0x0000002)'
}

test_each_counter_has_its_field() {
	number_counters "$PORT"
	assert_numbered "$(perfquery)"
	assert_equal "$(port_counters)" "$(echo {1..18})"
}

test_qp1_dropped_on_the_wire() {
	softhca counter set "$PORT" QP1Dropped 70000
	softhca counter set "$PORT" VL15Dropped 13
	assert_status 0 perfquery -dd
	# Bytes 16 to 31 of the attribute.
	assert_matches "$stderr" '^0000 0000 ffff 000d( 0000){4}$'
}

test_reset_after_read() {
	local option

	for option in -r -xr; do
		number_counters "$PORT"
		assert_numbered "$(perfquery "$option")"
		assert_equal "$(port_counters)" '0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0'
	done
}

test_select_masks() {
	number_counters "$PORT"
	perfquery -R "$(own_lid)" 1 0x15555
	assert_equal "$(port_counters)" '0 2 0 4 0 6 0 8 0 10 0 12 13 0 15 0 17 0'
	number_counters "$PORT"
	perfquery -R "$(own_lid)" 1 0x2aaaa
	assert_equal "$(port_counters)" '1 0 3 0 5 0 7 0 9 0 11 0 0 14 0 16 0 18'
}

test_extended_select_masks() {
	local name value=0 names=(Port{Xmit,Rcv}Data Port{,Unicast,Multicast}{Xmit,Rcv}Pkts)

	for name in "${names[@]}"; do
		softhca counter set "$PORT" "$name" $((++value))
	done
	perfquery -x -R "$(own_lid)" 1 0x96
	assert_equal "$(fields "$(perfquery -x)" "${names[@]}")" '1 0 0 4 0 6 7 0'
}

test_saturation() {
	local name bits narrow wide big=$((1 << 40))

	while read -r name _; do
		softhca counter set "$PORT" "$name" "$big"
	done <<<"$PORT_COUNTERS"
	narrow=$(perfquery) wide=$(perfquery -x)
	while read -r name bits _; do
		assert_equal "$(field "$narrow" "$name")" $(((1 << bits) - 1))
		assert_equal "$(field "$wide" "$name")" "$big"
	done <<<"$PORT_COUNTERS"
}

test_all_ports_of_a_switch() {
	local names=(PortXmitDiscards LinkDownedCounter)

	find_switch
	softhca counter set "$switch_guid/2" PortXmitDiscards 3
	softhca counter set "$switch_guid/5" PortXmitDiscards 4
	softhca counter set "$switch_guid/2" LinkDownedCounter 200
	softhca counter set "$switch_guid/5" LinkDownedCounter 200
	assert_equal "$(fields "$(perfquery "$switch_lid" 5)" "${names[@]}")" '4 200'
	assert_equal "$(fields "$(perfquery -a "$switch_lid")" "${names[@]}")" '7 255'
	perfquery -R -a "$switch_lid"
	assert_equal "$(fields "$(perfquery -a "$switch_lid")" "${names[@]}")" '0 0'
}

test_refusals() {
	capture perfquery -e "$(own_lid)" 2
	assert_contains "$stderr" 'error status 0x1c'
	capture perfquery -e --vlopdata
	assert_contains "$stderr" 'error status 0xc'
}

test_details() {
	local name value=0
	local errors=(Port{LocalPhysical,MalformedPkt,BufferOverrun}Errors
		Port{DLIDMapping,VLMapping,Looping}Errors)
	local discards=(Port{Inactive,NeighborMTU,Sw{,HOQ}LifetimeLimit}Discards)

	for name in "${errors[@]}" "${discards[@]}"; do
		softhca counter set "$PORT" "$name" $((++value))
	done
	perfquery -E -R "$(own_lid)" 1 0x12
	perfquery -D -R "$(own_lid)" 1 0x4
	assert_equal "$(fields "$(perfquery -E)" "${errors[@]}")" '1 0 3 4 0 6'
	assert_equal "$(fields "$(perfquery -D)" "${discards[@]}")" '7 8 0 10'
}

test_extended_speeds_plain() {
	local output

	softhca link "$PORT" set fec=firecode
	softhca counter set "$PORT" SyncHeaderErrorCounter 70000
	softhca counter set "$PORT" UnknownBlockCounter 2
	softhca counter set "$PORT" ErrorDetectionCounter 12
	softhca counter set "$PORT" FECCorrectableBlockCtr 42
	softhca counter set "$PORT" FECUncorrectableBlockCtr 1
	output=$(perfquery -T -r)
	assert_lacks "$output" RS-FEC
	assert_equal "$(fields "$output" {SyncHeaderError,UnknownBlock}Counter \
		ErrorDetectionCounterLane{3,4})" '65535 2 3 0'
	assert_equal "$(fields "$output" FECCorrectableBlockCtrLane{0..4})" '11 11 10 10 0'
	assert_equal "$(fields "$output" FECUncorrectableBlockCtrLane{0,1})" '1 0'
	assert_equal "$(perfquery -T | grep -Ec '(Counter|Lane[0-9]+):\.+0$')" 38
}

test_extended_speeds_reed_solomon() {
	local output names=(PortFEC{{Correctable,Uncorrectable}Block,CorrectedSymbol}Ctr)

	softhca counter set "$PORT" PortFECCorrectableBlockCtr 5
	softhca counter set "$PORT" PortFECUncorrectableBlockCtr 6
	softhca counter set "$PORT" PortFECCorrectedSymbolCtr 9
	output=$(perfquery -T)
	assert_contains "$output" 'with RS-FEC Active'
	assert_equal "$(fields "$output" "${names[@]}")" '5 6 9'
	assert_equal "$(fields "$output" FECCorrectableSymbolCtrLane{0..4})" '3 2 2 2 0'
	perfquery -T -R "$(own_lid)" 1 $((1 << 39))
	assert_equal "$(fields "$(perfquery -T)" "${names[@]}")" '5 0 9'

	softhca link "$PORT" set fec=ll-rs
	assert_equal "$(fields "$(perfquery -T)" FECCorrectableBlockCtrLane{0,1})" '2 1'
}

test_ibqueryerrors() {
	find_switch
	assert_status 0 ibqueryerrors
	softhca counter set "$switch_guid/$switch_port" PortRcvErrors 9
	softhca counter set "$switch_guid/$switch_port" PortMalformedPktErrors 4
	assert_status 1 ibqueryerrors --details --clear-errors
	# It prints the details of receive errors under the names of discards.
	assert_matches "$stdout" \
		"port $switch_port: \[PortRcvErrors == 9[] ].*\[Port[A-Za-z]+ == 4\]"
	assert_contains "$stdout" '1 ports have errors'
	assert_equal "$stderr" ''
	assert_status 0 ibqueryerrors
	assert_equal "$(softhca counter get "$switch_guid/$switch_port" PortMalformedPktErrors)" 0
}
