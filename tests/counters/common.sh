# shellcheck shell=bash disable=SC2034
# Shared by the cases in this folder, which run on a private default fabric.

readonly PORT=mlx5_0/1

# PortCounters in the order of its fields: perfquery's name, the width, and
# the names in PPCNT and in sysfs.
readonly PORT_COUNTERS='SymbolErrorCounter 16 symbol_error_counter symbol_error
LinkErrorRecoveryCounter 8 link_error_recovery_counter link_error_recovery
LinkDownedCounter 8 link_downed_counter link_downed
PortRcvErrors 16 port_rcv_errors port_rcv_errors
PortRcvRemotePhysicalErrors 16 port_rcv_remote_physical_errors port_rcv_remote_physical_errors
PortRcvSwitchRelayErrors 16 port_rcv_switch_relay_errors port_rcv_switch_relay_errors
PortXmitDiscards 16 port_xmit_discards port_xmit_discards
PortXmitConstraintErrors 8 port_xmit_constraint_errors port_xmit_constraint_errors
PortRcvConstraintErrors 8 port_rcv_constraint_errors port_rcv_constraint_errors
LocalLinkIntegrityErrors 4 local_link_integrity_errors local_link_integrity_errors
ExcessiveBufferOverrunErrors 4 excessive_buffer_overrun_errors excessive_buffer_overrun_errors
QP1Dropped 16 qp1_dropped
VL15Dropped 16 vl_15_dropped VL15_dropped
PortXmitData 32 port_xmit_data port_xmit_data
PortRcvData 32 port_rcv_data port_rcv_data
PortXmitPkts 32 port_xmit_pkts port_xmit_packets
PortRcvPkts 32 port_rcv_pkts port_rcv_packets
PortXmitWait 32 port_xmit_wait port_xmit_wait'

# number_counters PORT: set those counters to 1, 2, 3 and so on.
number_counters() {
	local name value=0

	while read -r name _; do
		softhca counter set "$1" "$name" $((++value))
	done <<<"$PORT_COUNTERS"
}

# field TEXT NAME: print a value from perfquery's output.
field() {
	[[ $'\n'$1 =~ $'\n'"$2":\.*([0-9a-fx]+) ]] || fail "no $2 in: $1"
	echo "${BASH_REMATCH[1]}"
}

# fields TEXT NAME...: print several, on one line.
fields() {
	local name values=()

	for name in "${@:2}"; do
		values+=("$(field "$1" "$name")")
	done
	echo "${values[*]}"
}

# ppcnt PORT GROUP FIELD...: print some of the register's fields, on one line.
ppcnt() {
	softhca reg PPCNT "$1" --group "$2" --json |
		jq -er '[.[$ARGS.positional[]] | numbers] | join(" ")' --args "${@:3}"
}

own_lid() {
	echo $(($(</sys/class/infiniband/mlx5_0/ports/1/lid)))
}

# Set `switch_guid` and `switch_lid`, and `switch_port` for this host's cable.
find_switch() {
	local node

	node=$(smpquery -D nodeinfo 0,1)
	switch_guid=$(field "$node" Guid)
	switch_port=$(field "$node" LocalPort)
	switch_lid=$(field "$(smpquery -D portinfo 0,1 0)" Lid)
}

# counter_reaches PORT NAME VALUE
counter_reaches() {
	(($(softhca counter get "$1" "$2") >= $3))
}
