# shellcheck shell=bash disable=SC2154
# Open MPI over UCX, with each rank on its own host.
# variants: default
# timeout: 120

# mpi_check's largest message.
readonly LARGEST=$((512 * 1024))

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export TMPDIR=$SCRATCH
# Filling UCX's usual receive buffers would take most of the time.
export UCX_IB_RX_QUEUE_LEN=256 UCX_IB_RX_BUFS_GROW=256

# host_bytes HOST xmit|rcv: over all its ports.
host_bytes() {
	softhca run --host "$1" -- \
		sh -c "cat /sys/class/infiniband/*/ports/1/counters/port_$2_data" |
		awk '{ words += $1 } END { print words * 4 }'
}

# check_mpi RANKS LEAST_BYTES PARTS [RUN_OPTION]...
check_mpi() {
	local parts rank way bytes

	need mpirun
	[[ -x $BUILD/tests/apps/mpi_check ]] || skip 'the build found no MPI'
	read -ra parts <<<"$3"
	softhca up >/dev/null
	assert_status 0 softhca run --mpi "${@:4}" -- \
		mpirun -n "$1" "$BUILD/tests/apps/mpi_check" "${parts[@]}"
	assert_equal "$stdout" "$(printf '%s: ok\n' "${parts[@]}")"
	assert_equal "$stderr" ''
	for ((rank = 0; rank < $1; rank++)); do
		for way in xmit rcv; do
			bytes=$(host_bytes "node$rank" "$way")
			((bytes >= $2)) || fail "node$rank: $way $bytes bytes, not $2"
		done
	done
}

# One message to each other rank, and one more to a neighbour.
# variants: default no-direct
test_point_to_point() {
	check_mpi 8 $((8 * LARGEST)) point-to-point
}

# At the least, the all-to-all.
test_collectives() {
	check_mpi 8 $((7 * LARGEST)) collectives
}

# A put, a get and an accumulate.
test_one_sided() {
	check_mpi 8 $((3 * LARGEST)) one-sided
}

test_with_direct_verbs() {
	check_mpi 2 $((3 * LARGEST)) 'point-to-point collectives one-sided' --ucx-mlx5
}

test_the_users_settings_win() {
	# shellcheck disable=SC2016 # The inner shell expands them.
	local show=(sh -c 'echo "$UCX_TLS $OMPI_MCA_pml $SOFTHCA_HOST"')

	assert_equal "$(softhca run --mpi -- "${show[@]}")" 'ib,self ucx node%r'
	assert_equal "$(UCX_TLS=ud softhca run --mpi --host 'n%r' -- "${show[@]}")" \
		'ud ucx n%r'
	softhca up >/dev/null
	assert_equal "$(eval "$(softhca env --mpi)" && "${show[@]}")" \
		'ib,self ucx node%r'
}

test_ranks_take_a_topologys_hosts_in_order() {
	local job=(softhca run --topology fat-tree:8 --mpi -- env)
	local description=/sys/class/infiniband/mlx5_0/node_desc

	assert_equal "$("${job[@]}" cat $description)" 'node0001 mlx5_0'
	assert_equal "$("${job[@]}" PMIX_RANK=7 cat $description)" 'node0008 mlx5_0'
	assert_status 1 "${job[@]}" PMIX_RANK=8 cat $description
	assert_contains "$stderr" "the topology has no host '8'"
	assert_equal "$(softhca run --topology fat-tree:8 --host 2 cat $description)" \
		'node0003 mlx5_0'
}
