# shellcheck shell=bash
# Run a stock program between the hosts "server" and "client".

# shellcheck source=scripts/pair.sh
. "$ROOT/scripts/pair.sh"

# mlx5_1 is used through its RoCEv2 GID for IPv4.
# shellcheck disable=SC2034 # For the files that source this one.
readonly ROCE_GID_INDEX=3

# on_both_devices COMMAND...: run it once for each `device`, side by side.
on_both_devices() {
	local device job jobs=() status=0

	softhca up >/dev/null
	for device in mlx5_0 mlx5_1; do
		("$@") &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do
		wait "$job" || status=$?
	done
	return "$status"
}

# Print the bytes that the server's port has sent and received, then the
# client's. The counters are in words of four bytes.
port_bytes() {
	local counters=/sys/class/infiniband/$device/ports/1/counters
	local host count words

	for host in server client; do
		words=$(softhca run --host "$host" -- \
			cat "$counters"/port_{xmit,rcv}_data)
		for count in $words; do
			printf '%d ' $((count * 4))
		done
	done
}

# assert_moved BEFORE TO_SERVER TO_CLIENT: since port_bytes printed BEFORE, both
# ports have counted at least that many bytes in each direction.
assert_moved() {
	local least=("$3" "$2" "$2" "$3") before after i moved
	local names=('server sent' 'server received' 'client sent'
		'client received')

	read -ra before <<<"$1"
	read -ra after <<<"$(port_bytes)"
	for i in "${!least[@]}"; do
		moved=$((after[i] - before[i]))
		((moved >= least[i])) ||
			fail "$device: ${names[i]} $moved bytes, not ${least[i]}"
	done
}

# between_hosts TO_SERVER TO_CLIENT COMMAND...
#
# Both ends must succeed, softhca must say nothing, and both ports must count
# at least the given bytes in each direction. Sets `server_output` and
# `client_output`.
between_hosts() {
	local counted

	counted=$(port_bytes)
	run_pair "$device" softhca run --host server -- "${@:3}" ::: \
		softhca run --host client -- "${@:3}" || fail "failed on $device"

	assert_lacks "$(<"$device.server.err")$(<"$device.client.err")" softhca:
	assert_moved "$counted" "$1" "$2"
	# shellcheck disable=SC2034 # For the caller.
	server_output=$(<"$device.server.out") client_output=$(<"$device.client.out")
}
