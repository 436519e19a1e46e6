# shellcheck shell=bash
# Streams, with perftest's default queue depths and completion moderation.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

declare pair_timeout

row_message_rate() {
	local messages=3000000 prefix verb target
	local -A peers

	for prefix in "${ucx_builds[@]}"; do
		peers[$prefix]=$(ucx "$prefix" sm tag_bw 8 "$messages" overall_mr |
			convert 'x / 1e6') || true
	done
	for verb in send write; do
		figure "ib_${verb}_bw, 8 B" M/s \
			"$(perftest "ib_${verb}_bw" message_rate 8 "$messages")"
		# The target is for the system's UCX alone.
		target='>= 1.5'
		for prefix in "${ucx_builds[@]}"; do
			versus "${ucx_names[$prefix]} sm, tag_bw" \
				"${peers[$prefix]}" "$target"
			target=
		done
	done
}

mib_to_gb() {
	convert 'x * 1048576 / 1e9'
}

# bare_copy BYTES MESSAGES [BUFFERS]: GB a second.
bare_copy() {
	probe copy "$2" "$1" "${3:-1}" | convert "$1 / x / 1e3"
}

# bandwidth_goal COPY UCX...: twice the faster UCX. But while the cores are far
# apart and the bare copy gives less than that, 85% of the bare copy.
bandwidth_goal() {
	local far_us=0.15 twice

	twice=$(printf '%s\n' "${@:2}" | sort -g | tail -n 1 | convert '2 * x')
	probe shared-pingpong 100000 |
		convert "(x > $far_us && $1 < $twice ? 0.85 * $1 : $twice)"
}

# bandwidth BYTES LABEL: each figure moves 4 GiB.
bandwidth() {
	local messages=$(((4 << 30) / $1)) prefix verb copy goal
	local -A peers

	for prefix in "${ucx_builds[@]}"; do
		peers[$prefix]=$(ucx "$prefix" sm tag_bw "$1" "$messages" \
			overall_bw | mib_to_gb) || true
	done
	copy=$(bare_copy "$1" "$messages") || true
	goal=$(bandwidth_goal "$copy" "${peers[@]}") || true
	for verb in send write read; do
		figure "ib_${verb}_bw, $2" GB/s "$(perftest "ib_${verb}_bw" \
			bandwidth "$1" "$messages" | mib_to_gb)"
		for prefix in "${ucx_builds[@]}"; do
			versus "${ucx_names[$prefix]} sm, tag_bw" "${peers[$prefix]}"
		done
		versus 'bare pipelined copy' "$copy"
		versus '2x UCX; on far cores, 85% of the copy' "$goal" '>= 1'
	done
}

# cold_bandwidth BYTES LABEL: each end takes its buffers in turn from 256 MiB,
# which perftest cannot do. See sweep/traffic.c.
cold_bandwidth() {
	local mib=256 laps=8 buffers verb copy

	buffers=$(((mib << 20) / $1))
	copy=$(bare_copy "$1" $((laps * buffers)) "$buffers") || true
	for verb in send write read; do
		figure "${verb^^}, $2, cold buffers" GB/s "$(
			timeout --foreground "$pair_timeout" "$softhca" run -- \
				"$build/bench/sweep/traffic" "sender_cpu=$client_cpu" \
				"receiver_cpu=$server_cpu" rc "$verb" "rotate=$mib" size "$1" |
				convert "x / \$2"
		)"
		versus 'bare pipelined copy' "$copy"
	done
}

row_bandwidth_64k() {
	bandwidth $((64 << 10)) '64 KiB'
}

row_bandwidth_1m() {
	bandwidth $((1 << 20)) '1 MiB'
}

row_bandwidth_cold() {
	cold_bandwidth $((64 << 10)) '64 KiB'
	cold_bandwidth $((1 << 20)) '1 MiB'
}
