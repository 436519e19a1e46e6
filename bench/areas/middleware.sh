# shellcheck shell=bash
# UCX and Open MPI on softhca, beside the same programs on loopback TCP.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

row_ucx_lat() {
	local prefix name

	for prefix in "${ucx_builds[@]}"; do
		name=${ucx_names[$prefix]}
		figure "$name tag_lat, 8 B" us \
			"$(ucx "$prefix" ib tag_lat 8 200000 overall_lat)"
		versus tcp "$(ucx "$prefix" tcp tag_lat 8 20000 overall_lat)" '<= 0.143'
	done
}

row_ucx_mlx5() {
	figure 'UCX rc_mlx5, tag_lat, 8 B' us "$(ucx /usr rc_x tag_lat 8 2000 overall_lat)"
	figure 'UCX rc_mlx5, tag_bw, 8 B' M/s \
		"$(ucx /usr rc_x tag_bw 8 200000 overall_mr | convert 'x / 1e6')"
}

# mpi softhca|tcp RANKS OPERATION BYTES STEPS: microseconds. See mpi_speed.c.
# The TCP is Open MPI's own. Both yield when ranks outnumber the two cores.
mpi() {
	local command=(mpirun --allow-run-as-root --oversubscribe -n "$2"
		--host localhost:2 --bind-to none)

	if [[ $1 == softhca ]]; then
		command=("$softhca" run --mpi -- "${command[@]}")
	else
		command+=(--mca pml ob1 --mca btl "tcp,self" --mca btl_tcp_if_include lo)
	fi
	timeout --foreground "$pair_timeout" taskset -c "$server_cpu,$client_cpu" \
		"${command[@]}" "$build/bench/mpi_speed" "${@:3}" </dev/null
}

row_mpi_lat() {
	figure 'MPI ping-pong, 8 B' us "$(mpi softhca 2 ping-pong 8 200000)"
	versus tcp "$(mpi tcp 2 ping-pong 8 20000)" '<= 0.143'
}

row_allreduce() {
	figure 'MPI_Allreduce, 8 ranks on 2 cores, 8 B' us "$(mpi softhca 8 allreduce 8 5000)"
	versus tcp "$(mpi tcp 8 allreduce 8 5000)" '<= 1'
	figure 'the same, 256 KiB' us "$(mpi softhca 8 allreduce 262144 1000)"
	versus tcp "$(mpi tcp 8 allreduce 262144 1000)" '<= 1'
}
