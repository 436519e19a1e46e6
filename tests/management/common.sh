# shellcheck shell=bash disable=SC2034
# Shared by the cases in this folder. Most run on fat-tree:8, which has two
# hosts on ports 1 and 2 of each of four leaves, and two spines on ports 3 and 4.

# shellcheck source=scripts/pair.sh
. "$ROOT/scripts/pair.sh"

PATH=$PATH:/usr/sbin
readonly LEAF1=0x0002c90400000010 SPINE1=0x0002c90400000050
readonly SPINE2=0x0002c90400000060

# fat_tree [OPTION]...
fat_tree() {
	need opensm ibstat
	softhca up --topology fat-tree:8 "$@" >/dev/null
}

# on N COMMAND...: run it on host N.
on() {
	softhca run --host "node000$1" -- "${@:2}"
}

# port_file N NAME: print a file of host N's port.
port_file() {
	on "$1" cat "/sys/class/infiniband/mlx5_0/ports/1/$2"
}

lid_of() {
	echo $(($(port_file "$1" lid)))
}

# prints REGEX COMMAND...: for wait_until.
prints() {
	[[ $("${@:2}" 2>&1) =~ $1 ]]
}

# start_opensm N [OPTION]...: on host N, logging to smN/log. Sets `opensm`.
start_opensm() {
	local -x OSM_TMP_DIR=$SCRATCH/sm$1 OSM_CACHE_DIR=$SCRATCH/sm$1
	local -x ASAN_OPTIONS=${ASAN_OPTIONS:-}:suppressions=$SCRATCH/suppressions

	# ASan checks write's buffer afterwards, when another of opensm's threads
	# may have had the response and freed it.
	echo interceptor_name:write >"$SCRATCH/suppressions"
	mkdir -p "$OSM_TMP_DIR"
	softhca run --host "node000$1" -- \
		opensm -d 2 -e -f "$OSM_TMP_DIR/log" -s 0 "${@:2}" >/dev/null &
	opensm=$!
}

# logged N REGEX
logged() {
	grep -Eqs "$2" "sm$1/log"
}

# managed_fat_tree [OPENSM_OPTION]...: brought up by opensm on host 1.
managed_fat_tree() {
	fat_tree --sm none
	start_opensm 1 "$@"
	wait_until logged 1 'SUBNET UP'
}

# stream SENDER RECEIVER PKEY_INDEX TIMEOUT: see rc_stream.c.
stream() {
	on 1 "$BUILD/tests/management/rc_stream" "node000$1" "node000$2" "${@:3}"
}

# Send to a group that both ends have joined at the SA, from host 1 to host 8.
multicast_works() {
	local command=(ib_send_lat -F -c UD -g -n 20)

	need ib_send_lat
	[[ $(ib_send_lat --version) != 'Version: 6.24' ]] ||
		skip 'perftest 25.01 frees the device name before it leaves the group'
	run_pair multicast softhca run --host node0008 -- "${command[@]}" ::: \
		softhca run --host node0001 -- "${command[@]}"
	assert_matches "$(<multicast.client.out)" '^ +2 +20 '
}
