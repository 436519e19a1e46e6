# shellcheck shell=bash
# What a lossy link and a capture leave of the bandwidth.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

readonly CAPTURED_PACKETS=96000

# Each 4 KiB packet has its own chance, and so has each acknowledgement.
row_loss() {
	local verb stream

	for verb in send write read; do
		stream=(perftest "ib_${verb}_bw" bandwidth $((64 << 10)) 20000)
		"$softhca" fault add drop --probability 0.01
		figure "ib_${verb}_bw, 64 KiB, 1% loss" GB/s \
			"$("${stream[@]}" | mib_to_gb)"
		"$softhca" fault clear
		versus 'no loss' "$("${stream[@]}" | mib_to_gb)" '>= 0.1'
	done
}

# captured_rate OPTION...: thousands of 4 KiB WRITEs a second, all in the file.
captured_rate() {
	local log=$workspace/capture.err recorder rate

	: >"$log"
	timeout --foreground "$pair_timeout" "$softhca" capture \
		-w "$workspace/packets" 2>"$log" &
	recorder=$!
	until [[ -s $log ]]; do
		sleep 0.01
	done
	rate=$(perftest ib_write_bw message_rate 4096 "$CAPTURED_PACKETS" \
		-m 4096 "$@") || true
	kill "$recorder"
	wait "$recorder"
	rm "$workspace/packets"
	if grep -q ' 0 dropped' "$log"; then
		convert 'x * 1e3' <<<"$rate"
	else
		cat "$log" >&2
	fi
}

# The same for tcpdump, of those that it did not drop. It runs in a network
# namespace of its own, and as a user that it need not give up.
tcpdump_rate() {
	# shellcheck disable=SC2016 # The inner shell expands them.
	timeout --foreground "$pair_timeout" \
		unshare -Un --map-user=1 --keep-caps sh -ec '
		ip link set dev lo up
		: >"$0.err"
		taskset -c "$1" tcpdump -n -i lo -B 65536 -w - >"$0" 2>"$0.err" &
		until [ -s "$0.err" ]; do sleep 0.01; done
		taskset -c "$2" "$3" "$4"
		sleep 0.2
		kill $!
		wait
		cat "$0.err"' "$workspace/packets" "$server_cpu" "$client_cpu" \
		"$build/bench/faults/loopback" "$CAPTURED_PACKETS" |
		awk 'NR == 1 { seconds = $1 }
		     /packets captured/ { print $1 / seconds / 1e3 }'
	rm "$workspace/packets"
}

row_capture() {
	local peer

	peer=$(tcpdump_rate) || true
	figure 'capture of 4 KiB packets, InfiniBand' k/s "$(captured_rate)"
	versus 'tcpdump -w on loopback' "$peer" '>= 0.5'
	figure 'capture of 4 KiB packets, RoCE v2' k/s \
		"$(captured_rate -d mlx5_1 -x 3)"
	versus 'tcpdump -w on loopback' "$peer" '>= 0.5'
}
