# shellcheck shell=bash
# What softhca costs beside moving data: waiting, waking, starting, memory.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

# connection OPTION...: run connection.c, and keep what it found for `found`.
connection() {
	local daemon

	daemon=$("$softhca" status --json | jq -e .daemon_pid)
	findings=$(on_softhca "$build/bench/connection" -D "$daemon" "$@") || true
}

found() {
	awk -v name="$1" '$1 == name { print $2 }' <<<"$findings"
}

row_idle_qps() {
	connection -q 10000
	figure 'SEND latency beside 10,000 idle QPs' us "$(found crowded_us)"
	versus 'the same QP alone' "$(found alone_us)" '<= 1.1'
	figure "softhca's memory for an idle QP" KiB "$(found kib_per_qp)" '<= 2'
}

row_idle() {
	local who

	connection -s 2
	for who in program daemon; do
		figure "idle $who, share of a core" % \
			"$(found "${who}_cpu_percent")" '< 1'
		figure "idle $who, resident memory" MB "$(found "${who}_mb")" '< 8'
	done
}

row_event_lat() {
	local way
	local -A names=([read]='ibv_get_cq_event' [poll]='poll(2) on a channel')

	connection -e
	figure 'ib_send_lat -e, 8 B' us "$(perftest ib_send_lat latency 8 20000 -e)"
	versus 'blocking loopback TCP' "$(found tcp_read_us)" '<= 1'
	for way in read poll; do
		figure "${names[$way]}, back to back" us "$(found "${way}_us")"
		versus 'loopback TCP' "$(found "tcp_${way}_us")" '<= 1'
		figure "${names[$way]}, after a pause" us "$(found "paused_${way}_us")"
		versus 'loopback TCP' "$(found "tcp_paused_${way}_us")" '<= 1'
	done
}

row_registration() {
	findings=$(taskset -c "$client_cpu" "$softhca" run -- "$build/bench/registration") || true
	figure 'ibv_reg_mr and ibv_dereg_mr, 4 KiB' us "$(found alone_us)"
	versus 'one getppid(2)' "$(found call_us)" '< 3'
	versus 'one madvise(2), which checks the page' "$(found check_us)" '< 3'
	figure 'the same, beside 100,000 regions' us "$(found crowded_us)"
	versus 'alone' "$(found alone_us)" '<= 1.1'
}

row_all_to_all() {
	findings=$(timeout --foreground "$pair_timeout" \
		"$softhca" run --private -- "$build/bench/all_to_all") || true
	figure '64 processes all to all, memory of each' MB "$(found mean_share_mb)" '< 16'
	figure 'the largest share' MB "$(found largest_share_mb)" '< 16'
	figure 'the mean, with shared pages in full' MB "$(found mean_resident_mb)"
}

# run_time HYPERFINE_ARGUMENT...: a command's milliseconds, with no shell.
run_time() {
	timeout --foreground "$pair_timeout" hyperfine --shell none --warmup 3 \
		--runs 40 --export-json "$workspace/times.json" "$@" \
		&>"$workspace/times.log" || {
		cat "$workspace/times.log" >&2
		return 1
	}
	jq '.results[0].mean * 1000' "$workspace/times.json"
}

row_start_up() {
	figure 'softhca run --private -- ibv_devinfo' ms \
		"$(run_time "${softhca@Q} run --private -- ibv_devinfo")"
	versus 'ibv_devinfo without softhca' \
		"$(run_time --ignore-failure ibv_devinfo)" '<= 20'
}
