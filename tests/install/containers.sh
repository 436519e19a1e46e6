# shellcheck shell=bash disable=SC2154
# What containers and batch systems take away. Mounts are the case's own.
# variants: default

readonly COUNT_FLOW=$BUILD/examples/ethernet/count_flow

# unshared FUNCTION: run it with mounts of its own, and a container's /dev/shm.
unshared() {
	need unshare
	unshare -Urm mount -t tmpfs none /dev/shm 2>/dev/null ||
		skip 'no mount namespaces'
	# shellcheck disable=SC2016 # The inner shell expands them.
	env -u SOFTHCA_RUNTIME_DIR unshare -Urm bash -c '. "$ROOT/tests/lib.sh"
		. "$0"; mount -t tmpfs -o size=64m none /dev/shm; "$1"' \
		"${BASH_SOURCE[0]}" "$1"
}

# Frames, a long RC message, management packets and sysfs.
everything_works() {
	local run=(softhca run --private --)

	need /usr/sbin/ibnetdiscover
	assert_status 0 "${run[@]}" "$COUNT_FLOW"
	assert_equal "$stderr" ''
	assert_contains "$stdout" 'counted 80 packets'
	assert_status 0 "${run[@]}" "$BUILD/tests/verbs/test_transfer" \
		stream.write.rc.wr.roce
	assert_contains "$stdout" '1 test(s) run'
	assert_contains "$("${run[@]}" /usr/sbin/ibnetdiscover)" 'node0 mlx5_0'
	assert_contains "$("${run[@]}" find /sys/class/infiniband/mlx5_1/)" node_guid
}

with_full_shm() {
	fallocate -l 64M /dev/shm/filler
	assert_equal "$(stat -f -c %a /dev/shm)" 0
	everything_works

	mount -t tmpfs -o nr_inodes=4 none /dev/shm
	assert_status 2 softhca run --private ls /dev/infiniband
	assert_matches "$stderr" 'softhca: cannot make /dev/shm/.*No space left'
}

test_full_shm() {
	unshared with_full_shm
}

with_read_only_root() {
	mount --bind "$SCRATCH" "$SCRATCH"
	mount -o remount,bind,ro / || skip 'cannot make the root read-only'
	unset HOME "${!XDG_@}" TMPDIR USER LOGNAME
	cd /
	everything_works

	mount -o remount,bind,ro /dev/shm
	assert_status 1 softhca run true
	assert_contains "$stderr" 'Read-only file system'
	assert_contains "$stderr" 'set SOFTHCA_RUNTIME_DIR'
	SOFTHCA_RUNTIME_DIR=$SCRATCH/run everything_works
}

test_read_only_root_and_no_home() {
	unshared with_read_only_root
}

without_proc() {
	mount -t tmpfs none /proc
	mount -t tmpfs none /sys
	everything_works
	softhca up >/dev/null
	timeout --foreground 50 softhca sysfs tree >copy.log &
	wait_until grep -qs 'is ready' copy.log
	softhca down
	wait $!
	SOFTHCA_RUNTIME_DIR=/dev/shm/$(printf %0120d 0) assert_status 1 softhca run true
	assert_contains "$stderr" 'without /proc'
}

test_no_proc_or_sys() {
	unshared without_proc
}

# works_or_says REGEX OPTION LIMIT...: under each limit, for a new fabric and for
# a running one. The last limit must be enough, and the first must not.
works_or_says() {
	local limit fabric

	softhca up
	for fabric in --private --fabric=default; do
		for limit in "${@:3}"; do
			# Through a pipe, which no limit on files can cut short.
			status=0
			stdout=$(prlimit "$2=$limit" softhca run "$fabric" \
				"$COUNT_FLOW" 2>&1) || status=$?
			[[ $limit != "$3" ]] || assert_equal "$status" 1
			[[ $status != 0 || $stdout != *'counted 80 packets'* ]] || continue
			[[ $limit != "${*: -1}" && $status == [01] ]] ||
				fail "$2=$limit $fabric: status $status: $stdout"
			assert_matches "$stdout" "^softhca: .*$1"
		done
	done
}

test_few_descriptors() {
	works_or_says '(Too many open files|descriptors)' --nofile {5..16} 24
}

test_little_address_space() {
	local mib=1048576

	works_or_says '(ulimit -v|Cannot allocate memory|start a thread)' --as \
		$((32 * mib)) $((128 * mib)) $((192 * mib)) $((1024 * mib))
	assert_status 1 prlimit --as=$((64 * mib)) softhca run "$COUNT_FLOW"
	# shellcheck disable=SC2016 # The message has these quotes.
	assert_contains "$stderr" 'raise `ulimit -v` from 65536'
}

test_small_files() {
	works_or_says '(ulimit -f|File too large)' --fsize 0 1000000 50000000 1000000000
}

# Both ends are PID 1, and have no network. rping checks READ, WRITE and SEND.
test_pid_and_network_namespaces_share_a_fabric() {
	local apart=(timeout --foreground 30 unshare -pn --mount-proc --kill-child)
	local rping=(rping -a server-ib0 -C 100 -S 60000 -V) server

	need unshare rping
	((EUID == 0)) || apart+=(--map-current-user)
	"${apart[@]}" true 2>/dev/null || skip 'no PID and network namespaces'
	softhca up
	"${apart[@]}" softhca run --host server -- "${rping[@]}" -s &>server.out &
	server=$!
	wait_until has_listener
	assert_status 0 "${apart[@]}" softhca run --host client -- "${rping[@]}" -c
	wait "$server"
	assert_lacks "$stderr$(<server.out)" softhca:
	(($(softhca counter get server/mlx5_0/1 port_rcv_data) * 4 > 100 * 60000))
}

# As `up --foreground` in a container of its own: it sees no member's PID.
test_daemon_in_a_pid_namespace() {
	local apart=(unshare -pn --mount-proc --kill-child)

	need unshare
	((EUID == 0)) || apart+=(--map-current-user)
	"${apart[@]}" true 2>/dev/null || skip 'no PID and network namespaces'
	"${apart[@]}" softhca up --foreground &
	wait_until softhca status &>/dev/null
	softhca run "$BUILD/tests/verbs/test_transfer" stream.write.rc.wr.roce
	assert_contains "$(softhca run "$COUNT_FLOW")" 'counted 80 packets'
	softhca down
	wait $!
}

# Here, the program's pid in its own namespace is that of another process.
test_status_names_no_stranger() {
	local apart=(timeout --foreground 30 unshare -p --mount-proc --kill-child)

	need unshare rping
	((EUID == 0)) || apart+=(--map-current-user)
	"${apart[@]}" true 2>/dev/null || skip 'no PID namespaces'
	"${apart[@]}" softhca run -- rping -s -a node0-ib0 &
	wait_until has_listener
	assert_equal "$(query '[.hosts[0].processes[], .listeners[] | [.pid, .name]]')" \
		'[[1,""],[1,""]]'
	softhca down
	wait $! || true
}
