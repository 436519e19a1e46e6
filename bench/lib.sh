# shellcheck shell=bash
# What the rows in areas/ are written with. A function that measures prints one
# number, or says on standard error why it cannot.

# shellcheck source=scripts/pair.sh
. "$root/scripts/pair.sh"
# shellcheck source=scripts/workspace.sh
. "$root/scripts/workspace.sh"

# bench/run sets these.
declare root build softhca samples server_cpu client_cpu
# What puts each end on its machine, and the interface between them.
server_place=() client_place=() tcp_device=lo

# figure MEASURE UNIT VALUE [TARGET]: record softhca's figure for this round.
# A target is "< N", "<= N" or ">= N".
figure() {
	measure=$1 unit=$2
	versus '' "${@:3}"
}

# versus PEER VALUE [TARGET]: record a peer of the last figure. The target is
# for softhca's figure divided by the peer's.
versus() {
	printf '%s\t%s\t%s\t%s\t%s\n' "$measure" "$unit" "$1" "${3:-}" "$2" \
		>>"$samples"
}

# convert EXPRESSION: print it, in awk, of each number `x` on standard input.
convert() {
	awk "{ x = \$1; print $1 }"
}

# pinned_pair SERVER... ::: CLIENT...: print the client's output.
pinned_pair() {
	local word command=(taskset -c "$server_cpu" "${server_place[@]}")

	for word; do
		command+=("$word")
		[[ $word != ::: ]] || command+=(taskset -c "$client_cpu" "${client_place[@]}")
	done
	run_pair "$workspace/log" "${command[@]}"
	cat "$workspace/log.client.out"
}

# on_softhca COMMAND...: run its server and client on two hosts. softhca's
# threads share the core of their process.
on_softhca() {
	pinned_pair "$softhca" run --host server -- "$@" ::: \
		"$softhca" run --host client -- "$@"
}

# perftest PROGRAM OUTPUT SIZE ITERATIONS [OPTION]...: OUTPUT is latency
# (microseconds), message_rate (millions a second) or bandwidth (MiB a second).
perftest() {
	on_softhca "$1" -d mlx5_0 -F --output="$2" -s "$3" -n "$4" "${@:5}" |
		convert x
}

# Fill `ucx_builds` with the prefixes that have ucx_perftest, the system's
# first, and `ucx_names` with what to call them.
find_ucx() {
	local prefix origin=Debian

	declare -ga ucx_builds=()
	declare -gA ucx_names=()
	for prefix in /usr ${SOFTHCA_TEST_RDMA_CORE:+"$SOFTHCA_TEST_RDMA_CORE"}; do
		ucx_builds+=("$prefix")
		# shellcheck disable=SC2034 # For the rows.
		ucx_names[$prefix]="$origin UCX $("$prefix/bin/ucx_info" -v |
			grep -Eo -m 1 '[0-9]+\.[0-9]+\.[0-9]+')"
		origin=conda-forge
	done
}

# ucx PREFIX TRANSPORT TEST SIZE ITERATIONS COLUMN: the transport is tcp or sm,
# or on softhca ib or rc_x. The column is overall_lat (microseconds), overall_mr
# (messages a second) or overall_bw (MiB a second).
ucx() {
	local command=(env "UCX_TLS=$2" "UCX_NET_DEVICES=$tcp_device" "$1/bin/ucx_perftest")
	local run=("$softhca" run) server=() client=()

	[[ $2 != rc_x ]] || run+=(--ucx-mlx5)
	if [[ $2 == ib || $2 == rc_x ]]; then
		command[2]=UCX_NET_DEVICES=mlx5_0:1
		server=("${run[@]}" --host server --) client=("${run[@]}" --host client --)
	fi
	pinned_pair "${server[@]}" "${command[@]}" ::: \
		"${client[@]}" "${command[@]}" -t "$3" -s "$4" -n "$5" -f -v |
		awk -F , -v name="$6" '
			column && /^ *[0-9]+,/ { print $column }
			{ for (i = 1; i <= NF; i++) if ($i == name) column = i }'
}

# probe NAME STEPS [BYTES [BUFFERS]]: microseconds a step. See probe.c.
probe() {
	"$build/bench/probe" "$client_cpu" "$server_cpu" "$@"
}
