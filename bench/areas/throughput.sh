# shellcheck shell=bash
# Streams, with perftest's default queue depths and completion moderation.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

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
		target='>= 1'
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

# bandwidth BYTES LABEL: each figure moves 4 GiB.
bandwidth() {
	local messages=$(((4 << 30) / $1)) prefix verb copy
	local -A peers

	for prefix in "${ucx_builds[@]}"; do
		peers[$prefix]=$(ucx "$prefix" sm tag_bw "$1" "$messages" \
			overall_bw | mib_to_gb) || true
	done
	copy=$(probe copy "$messages" "$1" | convert "$1 / x / 1e3") || true
	for verb in send write read; do
		figure "ib_${verb}_bw, $2" GB/s "$(perftest "ib_${verb}_bw" \
			bandwidth "$1" "$messages" | mib_to_gb)"
		for prefix in "${ucx_builds[@]}"; do
			versus "${ucx_names[$prefix]} sm, tag_bw" \
				"${peers[$prefix]}" '>= 1.5'
		done
		versus 'bare pipelined copy' "$copy"
	done
}

row_bandwidth_64k() {
	bandwidth $((64 << 10)) '64 KiB'
}

row_bandwidth_1m() {
	bandwidth $((1 << 20)) '1 MiB'
}
