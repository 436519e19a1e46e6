# shellcheck shell=bash
# Run a server and a client that meet through rdma_cm.

# shellcheck source=tests/tools/two_hosts.sh
. "$ROOT/tests/tools/two_hosts.sh"

declare device

# address_of HOST: the name of its address on `device`.
address_of() {
	[[ $device == mlx5_1 ]] && echo "$1" || echo "$1-ib0"
}

# on HOST COMMAND...
on() {
	timeout --foreground -k 2 30 softhca run --host "$1" -- "${@:2}"
}

# each_device COMMAND...: run it once for each `device`, on a new fabric.
each_device() {
	for device in mlx5_0 mlx5_1; do
		softhca up >/dev/null
		"$@"
		softhca down >/dev/null
	done
}

# meet TO_SERVER TO_CLIENT SERVER_COMMAND... ::: CLIENT_COMMAND...
#
# As between_hosts. The client starts once `ready`, or has_listener, succeeds.
# `leaks` matches what softhca rightly says of a program that cleans up badly.
meet() {
	local server=() job before to_server=$1 to_client=$2

	shift 2
	while [[ $1 != ::: ]]; do
		server+=("$1")
		shift
	done
	shift
	before=$(port_bytes)
	on server "${server[@]}" &>server.out &
	job=$!
	wait_until "${ready:-has_listener}"
	on client "$@" &>client.out || fail "$device: $*: $(cat ./*.out)"
	wait "$job" || fail "$device: ${server[*]}: $(cat ./*.out)"
	# shellcheck disable=SC2034 # For the caller.
	server_output=$(<server.out) client_output=$(<client.out)
	assert_lacks "$(grep -v "${leaks:-^$}" ./*.out)" softhca:
	assert_moved "$before" "$to_server" "$to_client"
}
