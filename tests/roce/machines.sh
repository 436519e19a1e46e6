# shellcheck shell=bash disable=SC2154
# Stock programs between network namespaces, each with a fabric of its own.
# variants: default

# shellcheck source=scripts/network.sh
. "$ROOT/scripts/network.sh"
# shellcheck source=scripts/pair.sh
. "$ROOT/scripts/pair.sh"

pair_address=192.0.2.1

# in_network FUNCTION [ARGUMENT]...
in_network() {
	need unshare ip
	isolated bash -c ". '$ROOT/scripts/network.sh'; bridge_machines 1 1500 &&
		ip netns exec m1 true" 2>/dev/null ||
		skip 'this user cannot make networks in a namespace'
	# shellcheck disable=SC2016 # The inner shell expands them.
	isolated bash -c '. "$ROOT/tests/lib.sh"; . "$0"; "$@"' \
		"$ROOT/tests/roce/machines.sh" "$@"
}

# start_fabrics MTU PREFIX: machine N's is attached to the address PREFIX N.
start_fabrics() {
	cable_machines "$1"
	ip netns exec m1 softhca up --fabric m1 --roce "${2}1"
	ip netns exec m2 softhca up --fabric m2 --roce "${2}2"
}

on() {
	ip netns exec "m$1" softhca run --fabric "m$1" -- "${@:2}"
}

across() {
	run_pair log ip netns exec m1 softhca run --fabric m1 -- "$@" -d mlx5_1 \
		::: ip netns exec m2 softhca run --fabric m2 -- "$@" -d mlx5_1
	assert_lacks "$(cat log.*.out)" 'invalid data'
}

port_file() {
	on "$1" cat "/sys/class/infiniband/mlx5_1/ports/1/$2"
}

# rping checks every byte that it sends, writes and reads.
rping_across() {
	on 1 timeout --foreground 30 rping -s -a "$1" "${@:2}" -V &
	wait_until on 2 timeout --foreground 30 rping -c -a "$1" "${@:2}" -V
	wait $!
}

# pingpongs MTU PREFIX
pingpongs() {
	local program

	start_fabrics "$1" "$2"
	for program in ibv_{rc,uc,ud}_pingpong; do
		across "$program" -g 3 -n 50 -c
	done
	across ibv_rc_pingpong -g 3 -n 50 -e
	rping_across "${2}1" -C 20 -S 60000
	assert_equal "$(port_file 1 counters/port_rcv_errors)" 0
	(($(port_file 1 counters/port_rcv_packets) > 1000)) || fail 'too few packets'
}

# variants: default no-inline rdma-core
test_ipv4() {
	need ibv_rc_pingpong rping
	in_network pingpongs 9000 192.0.2.
}

test_ipv6() {
	need ibv_rc_pingpong rping
	[[ -e /proc/net/if_inet6 ]] || skip 'this kernel has no IPv6'
	in_network pingpongs 1500 2001:db8::
}

perftests() {
	start_fabrics 9000 192.0.2.
	across ib_send_bw -F -n 100
	across ib_read_bw -F -n 10 -s 1000000
	across ib_atomic_bw -F -n 100
	across ib_write_lat -F -n 100
	(($(port_file 2 counters/port_rcv_packets) > 2500)) || fail 'too few packets'
}

test_perftest() {
	need ib_send_bw
	in_network perftests
}

has_mtu() {
	[[ $(on 1 ibv_devinfo -d mlx5_1) =~ active_mtu:[[:space:]]*$1 ]]
}

follow_the_interface() {
	cable_machines 1500
	ip netns exec m1 softhca up --fabric m1 --roce eth0
	has_mtu 1024
	assert_equal "$(port_file 1 gids/3)" 0000:0000:0000:0000:0000:ffff:c000:0201
	assert_equal "$(port_file 1 gid_attrs/ndevs/3)" eth0
	ip -n m1 link set eth0 mtu 9000
	wait_until has_mtu 4096
	ip -n m2 link set eth0 mtu 300
	assert_status 1 ip netns exec m2 softhca up --fabric m2 --roce eth0
	assert_contains "$stderr" 'needs an MTU of 352 or more on eth0'
}

test_the_port_follows_the_interface() { in_network follow_the_interface; }

lossy_network() {
	start_fabrics 1500 192.0.2.
	cut_runs
	lose_packets 1 1 || skip 'this user cannot use nftables'
	lose_packets 2 1
	across ib_write_bw -F -n 200 -q 4
	rping_across 192.0.2.1 -C 50 -S 60000
	(($(port_file 1 hw_counters/out_of_sequence) > 20)) || fail 'too few losses'
}

test_loss() {
	need nft ib_write_bw rping
	in_network lossy_network
}

# Like ssh, the agent runs its other arguments in a shell on the first.
mpi_on_four_machines() {
	local n parts=(point-to-point collectives one-sided)

	# UCX's receive buffers would take 150 MB in each rank.
	export UCX_IB_RX_QUEUE_LEN=256 UCX_IB_RX_BUFS_GROW=256 TMPDIR=$SCRATCH
	bridge_machines 4 9000
	cat >agent <<-'END'
		#!/bin/sh
		machine=m${1##*.}
		shift
		export SOFTHCA_RUNTIME_DIR="$SOFTHCA_RUNTIME_DIR/$machine"
		export TMPDIR="$SCRATCH/$machine"
		mkdir -m 700 "$SOFTHCA_RUNTIME_DIR" "$TMPDIR"
		exec ip netns exec "$machine" unshare -u sh -c "hostname $machine; $*"
	END
	chmod +x agent
	assert_status 0 timeout --foreground 50 mpirun --allow-run-as-root \
		--mca plm_rsh_agent "$PWD/agent" --mca plm_rsh_no_tree_spawn 1 \
		--mca mpi_yield_when_idle 1 --bind-to none \
		--host 192.0.2.1:2,192.0.2.2,192.0.2.3,192.0.2.4 \
		softhca run --roce eth0 --mpi -- "$BUILD/tests/apps/mpi_check" \
		"${parts[@]}"
	assert_equal "$stdout" "$(printf '%s: ok\n' "${parts[@]}")"
	for n in 1 2 3 4; do
		# shellcheck disable=SC2016 # For awk.
		ip netns exec "m$n" awk '$1 == "Udp:" && $2 + 0 > 50 { found = 1 }
			END { exit !found }' /proc/net/snmp
	done
}

test_open_mpi_on_four_machines() {
	need mpirun
	[[ -x $BUILD/tests/apps/mpi_check ]] || skip 'built without MPI'
	in_network mpi_on_four_machines
}
