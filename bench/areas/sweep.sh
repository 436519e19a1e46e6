# shellcheck shell=bash
# Breadth: cliffs between neighbouring settings, and costs that grow faster than
# the job. Every point measured is kept in BUILD/sweep, for bench/sweep/plot.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

declare workspace pair_timeout

# keep NAME: add standard input to this run's points of NAME, and pass it on.
keep() {
	local file=${1//[ ,]/_}.points

	mkdir -p "$build/sweep"
	tee -a "$workspace/$file"
	cp "$workspace/$file" "$build/sweep"
}

# sizes_to BYTES: the powers of two, and where a payload may take another way
# (an MTU, a chunk, a loan), the size after too.
sizes_to() {
	local size

	for ((size = 1; size <= $1; size *= 2)); do
		echo "$size"
		((size < 8 || size > 1 << 20 || size == $1)) || echo $((size + 1))
	done
}

# worst_step NAME ARGUMENT...: the arguments are those of sweep/traffic.c.
worst_step() {
	figure "worst step, $1" x "$(timeout --foreground "$pair_timeout" \
		"$softhca" run -- "$build/bench/sweep/traffic" \
		"sender_cpu=$client_cpu" "receiver_cpu=$server_cpu" "${@:2}" |
		keep "$1" | sort -gk 3 | awk 'END { print $3 }')" '<= 2'
}

# by_size LARGEST WORD...
by_size() {
	local sizes

	mapfile -t sizes < <(sizes_to "$1")
	worst_step "${*:2}" "${@:2}" size "${sizes[@]}"
}

row_sweep_rc() {
	local operation

	for operation in send write write_imm read; do
		by_size $((256 << 20)) rc "$operation"
	done
}

row_sweep_types() {
	by_size 4096 ud send
	by_size $((256 << 20)) uc send
	by_size $((256 << 20)) uc write
	by_size $((256 << 20)) xrc send
	by_size $((256 << 20)) xrc read
}

row_sweep_modes() {
	local operation

	by_size $((4 << 20)) rc send srq
	by_size $((4 << 20)) rc send events
	for operation in send write read; do
		by_size $((4 << 20)) rc "$operation" window=1
	done
}

row_sweep_buffers() {
	local operation

	for operation in send write read; do
		worst_step "$operation, SGEs" rc "$operation" size=262144 pieces 1 2 4 8 16 30
		worst_step "$operation, alignment" rc "$operation" size=65536 misalign 0 1 63 4095
		worst_step "$operation, cold" rc "$operation" rotate=256 size \
			1024 4096 16384 65536 262144 1048576
	done
}

row_sweep_crowds() {
	local qps=(qps 1 2 4 8 16 32 64 128 256 512 1024 2048 4096) operation

	for operation in send write read atomic; do
		worst_step "$operation, QPs" rc "$operation" "${qps[@]}"
	done
	worst_step '64 KiB write, QPs' rc write size=65536 "${qps[@]}"
	worst_step 'QPs on an SRQ' rc send srq "${qps[@]}"
	for operation in send write; do
		worst_step "$operation, threads" rc "$operation" threads 1 2 4 8 16
		worst_step "$operation, senders" rc "$operation" senders 1 2 4 8 16
	done
}

# ucx_by_size PREFIX: points, as traffic prints them.
ucx_by_size() {
	local size

	for ((size = 1; size <= 256 << 20; size *= 4)); do
		ucx "$1" sm tag_bw "$size" $(((1 << 29) / (size + 2048) + 2)) overall_lat |
			convert "$size, x * 1000"
	done
}

# The peer in the picture.
row_sweep_ucx() {
	local prefix name

	for prefix in "${ucx_builds[@]}"; do
		name="${ucx_names[$prefix]} sm"
		figure "$name, 256 MiB" GB/s "$(ucx_by_size "$prefix" |
			keep "$name" | awk 'END { print $1 / $2 }')"
	done
}

objects() {
	taskset -c "$client_cpu" timeout --foreground "$pair_timeout" \
		"$softhca" run -- "$build/bench/sweep/objects" "$1"
}

row_sweep_objects() {
	local many few kind making destroying few_making few_destroying

	many=$(objects 20000)
	few=$(objects 2000)
	while read -r kind making destroying _ few_making few_destroying; do
		figure "making one $kind of 20,000" us "$making"
		versus 'of 2,000' "$few_making" '<= 1.5'
		figure "destroying one $kind of 20,000" us "$destroying"
		versus 'of 2,000' "$few_destroying" '<= 1.5'
	done < <(paste <(echo "$many") <(echo "$few"))
}

# milliseconds COMMAND...: how long it takes.
milliseconds() {
	local start=$EPOCHREALTIME end

	timeout --foreground "$pair_timeout" "$@" >/dev/null || return
	end=$EPOCHREALTIME
	convert "($end - x) * 1000" <<<"$start"
}

# time_commands HOSTS: lines of "MILLISECONDS COMMAND", on a fat tree.
time_commands() {
	local command words port=node1000/mlx5_0/1
	local commands=(status 'status --all' 'status --json' topology doctor env flows
		'top --count 1 --interval 0.1' 'top --all --count 1 --interval 0.01'
		'top --all --json --interval 0.01' 'graph --format dot'
		'link PORT down' 'link PORT up' 'link leaf001/1 down'
		'counter get PORT' 'reg PPCNT PORT --group 0' 'route PORT node2000/mlx5_0/1'
		'fault add drop --port PORT' 'fault clear' 'run true' 'run ibv_devinfo'
		'run --capture FILE true')

	scale_up "fat-tree:$1"
	for command in "${commands[@]}"; do
		read -ra words <<<"${command//PORT/$port}"
		echo "$(milliseconds "$softhca" run --fabric scale -- "$softhca" \
			"${words[@]/FILE/$workspace/sweep.pcapng}" 2>>"$workspace/log" ||
			echo failed) $command"
	done
	scale_down
}

row_sweep_commands() {
	local large small command

	time_commands 4000 >"$workspace/small"
	time_commands 40000 >"$workspace/large"
	while read -r large command && read -r small _ <&3; do
		figure "$command" ms "$large"
		versus '4,000 hosts, not 40,000' "$small" '<= 15'
	done <"$workspace/large" 3<"$workspace/small"
}

# bystander NAME COMMAND...: the best of some runs, with and without in turn.
bystander() {
	local turn with=() without=()

	for ((turn = 0; turn < 8; turn++)); do
		with+=("$(milliseconds "$softhca" run -- "${@:2}")")
		without+=("$(milliseconds "${@:2}")")
	done
	figure "$1 under softhca run" ms "$(printf '%s\n' "${with[@]}" | sort -g | sed -n 1p)"
	versus 'without' "$(printf '%s\n' "${without[@]}" | sort -g | sed -n 1p)" '<= 1.03'
}

row_bystander() {
	bystander 'find /usr' find /usr -type d ! -readable -prune -o -print
	bystander 'a compile' cc -O2 -g -D_GNU_SOURCE -I "$root/src" -c \
		"$root/src/adapter/responder.c" -o "$workspace/responder.o"
}
