# shellcheck shell=bash
# What softhca costs when it moves no data.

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
