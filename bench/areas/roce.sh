# shellcheck shell=bash
# RoCEv2 between two network namespaces on a veth pair, and softhca beside the
# kernel's Soft-RoCE.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"
# shellcheck source=scripts/network.sh
. "$root/scripts/network.sh"

# on_veth SCRIPT: run it where a server is on machine 1, and its client on 2.
on_veth() {
	isolated bash -c "set -euo pipefail
		$(declare -p root build softhca workspace server_cpu client_cpu)
		. \"\$root/bench/areas/roce.sh\"
		server_place=(ip netns exec m1) client_place=(ip netns exec m2)
		pair_address=192.0.2.1 tcp_device=eth0
		cable_machines 9000
		$1"
}

# over_roce PROGRAM OUTPUT SIZE ITERATIONS: as `perftest`. Each machine's daemon
# shares the core of its program.
over_roce() {
	local command=("$softhca" run --private --roce eth0 --
		"$1" -d mlx5_1 -F --output="$2" -s "$3" -n "$4")

	pinned_pair "${command[@]}" ::: "${command[@]}" | convert x
}

# roce_bandwidth SETUP MESSAGES: GB a second.
roce_bandwidth() {
	on_veth "$1; over_roce ib_write_bw bandwidth 65536 $2" |
		convert 'x * 2^20 / 1e9'
}

row_roce_bw() {
	figure 'ib_write_bw over RoCEv2, 64 KiB' GB/s "$(roce_bandwidth : 30000)"
	versus 'UCX over TCP' "$(on_veth 'ucx /usr tcp tag_bw 65536 30000 overall_bw' |
		convert 'x * 2^20 / 1e9')" '>= 1'
	versus 'Soft-RoCE, as published' 0.65
}

row_roce_lat() {
	figure 'ib_send_lat over RoCEv2, 8 B' us \
		"$(on_veth 'over_roce ib_send_lat latency 8 20000')"
	# shellcheck disable=SC2016 # The inner shell expands it.
	versus 'blocking UDP' "$(on_veth 'pinned_pair "$build/bench/roce/udp_ping" \
		::: "$build/bench/roce/udp_ping"')" '<= 2'
}

# A rule drops a whole run of packets at a time, unless the link cuts them apart.
row_roce_loss() {
	local lossy='lose_packets 1 1; lose_packets 2 1'

	figure 'ib_write_bw, 1% of runs lost' GB/s "$(roce_bandwidth "$lossy" 10000)"
	versus lossless "$(roce_bandwidth : 10000)" '>= 0.2'
	figure 'ib_write_bw, 1% of packets lost' GB/s \
		"$(roce_bandwidth "cut_runs; $lossy" 3000)"
	versus lossless "$(roce_bandwidth cut_runs 3000)" '>= 0.2'
}

on_rxe() {
	pinned_pair "$@" -d rxe0 ::: "$@" -d rxe0
}

# Microseconds, from a pingpong's output. perftest's latency tests cannot always
# find the clock rate of an emulated CPU.
one_way() {
	awk '/usec\/iter/ { print $(NF - 1) / 2 }'
}

# Only where `rdma link add rxe0 type rxe netdev INTERFACE` has been run.
row_rxe() {
	local pingpong=(ibv_rc_pingpong -s 8 -n 2000)

	touch "$samples"
	[[ -e /sys/class/infiniband/rxe0 ]] || return 0
	figure 'ibv_rc_pingpong on one machine, 8 B' us \
		"$(on_softhca "${pingpong[@]}" -d mlx5_0 | one_way)"
	versus Soft-RoCE "$(on_rxe "${pingpong[@]}" -g 1 | one_way)"
	figure 'ib_write_bw on one machine, 64 KiB' MiB/s \
		"$(perftest ib_write_bw bandwidth 65536 1000)"
	versus Soft-RoCE "$(on_rxe ib_write_bw -F --output=bandwidth -n 1000 |
		convert x)"
}
