# shellcheck shell=bash
# Large fat trees: how fast they come up, in how much memory, and whether their
# size slows a message.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

declare workspace

# peak_megabytes PID
peak_megabytes() {
	awk '$1 == "VmHWM:" { print $2 * 1024 / 1e6 }' "/proc/$1/status"
}

# seconds_since START: START is a value of EPOCHREALTIME.
seconds_since() {
	convert "$EPOCHREALTIME - x" <<<"$1"
}

# scale_up TOPOLOGY: start the fabric `scale`, and set `scale_pid`,
# `scale_seconds` and `scale_megabytes`. In the foreground one process reads the
# topology and serves it, so its peak covers both, and the shared model.
scale_up() {
	local start=$EPOCHREALTIME

	rm -f "$workspace/ready"
	mkfifo "$workspace/ready"
	"$softhca" up --foreground --fabric scale --topology "$1" >"$workspace/ready" &
	scale_pid=$!
	read -rt 120 <"$workspace/ready"
	scale_seconds=$(seconds_since "$start")
	scale_megabytes=$(peak_megabytes "$scale_pid")
	"$softhca" status --fabric scale | grep -E 'links: ([0-9]+) \(\1 ACTIVE' >/dev/null
}

scale_down() {
	"$softhca" down --fabric scale
	wait "$scale_pid"
}

# ibsim_up FILE: set `ibsim_seconds`, from its start until opensm has brought
# the subnet up, and `ibsim_megabytes`, which leaves out opensm's own memory.
ibsim_up() {
	local -x IBSIM_SOCKNAME=scale$$ OSM_TMP_DIR OSM_CACHE_DIR
	local start=$EPOCHREALTIME deadline=$((SECONDS + 120)) simulator

	OSM_TMP_DIR=$(mktemp -d -p "$workspace")
	OSM_CACHE_DIR=$OSM_TMP_DIR
	ibsim -s -n -N 16384 -S 2048 -P 131072 "$1" &>"$OSM_TMP_DIR/ibsim.log" &
	simulator=$!
	until grep -q "@$IBSIM_SOCKNAME:ctl" /proc/net/unix; do
		kill -0 "$simulator"
		((SECONDS < deadline))
		sleep 0.05
	done
	env -C "$OSM_TMP_DIR" timeout 600 ibsim-run opensm -o -f "$OSM_TMP_DIR/log" &>/dev/null
	ibsim_seconds=$(seconds_since "$start")
	ibsim_megabytes=$(peak_megabytes "$simulator")
	kill "$simulator"
	wait "$simulator" || true
	grep -q 'SUBNET UP' "$OSM_TMP_DIR/log"
}

# ibsim takes most of a minute, so it runs in the first round only.
row_bring_up() {
	local file=$workspace/11664.topo

	if [[ ! -e $file ]]; then
		"$softhca" run --private --sm none --topology fat-tree:11664 \
			"$softhca" topology >"$file"
		ibsim_up "$file"
	fi
	scale_up "$file"
	scale_down
	figure 'file to ACTIVE, 11,664 hosts' s "$scale_seconds"
	versus 'ibsim with opensm, once' "$ibsim_seconds" '<= 0.05'
	figure 'peak memory, 11,664 hosts' MB "$scale_megabytes"
	versus 'ibsim alone, once' "$ibsim_megabytes" '<= 1'
}

row_largest_fabric() {
	local latency=(ib_send_lat -d mlx5_0 -F --output=latency -s 8 -n 300000)

	scale_up fat-tree:40000
	figure 'time to ACTIVE, 40,000 hosts' s "$scale_seconds"
	figure 'peak memory, 40,000 hosts' MB "$scale_megabytes" '< 1000'
	figure 'ib_send_lat, 8 B, across 40,000 hosts' us "$(
		pinned_pair "$softhca" run --fabric scale --host node0001 "${latency[@]}" ::: \
			"$softhca" run --fabric scale --host node40000 "${latency[@]}" |
			convert x
	)"
	scale_down
	versus 'the default fabric' "$(perftest ib_send_lat latency 8 300000)" '<= 1.1'
}
