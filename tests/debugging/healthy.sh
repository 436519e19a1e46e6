# shellcheck shell=bash disable=SC2016,SC2154
# `run --check` finds nothing in stock programs, and they still work.
# variants: default
# timeout: 120

# Hardware refuses these too under a low limit, unless root runs them.
CHECK=(softhca run --private --check)
[[ $(ulimit -l) == unlimited ]] || CHECK+=(--ignore memlock)

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 TMPDIR=$SCRATCH
export UCX_IB_RX_QUEUE_LEN=256 UCX_IB_RX_BUFS_GROW=256

# clean_pair PROGRAM [OPTION]...: as a server and its client.
clean_pair() {
	need "$1"
	capture "${CHECK[@]}" bash -c \
		'. "$ROOT/scripts/pair.sh"; run_pair pair "$@" ::: "$@"' bash "$@"
	assert_lacks "$stderr$(cat pair.*.err)" softhca:
	((status == 0)) || fail "$*: $stderr"
}

# The options that change how requests are posted or completions taken.
test_perftest() {
	local words

	[[ $HOSTTYPE != x86_64 ]] ||
		export LD_PRELOAD=$BUILD/tests/tools/libstepping_clock.so
	for words in send_lat 'send_lat -e' 'send_bw -b' 'send_bw --use-srq -q 4' \
		'send_bw -c UD' 'write_lat -s 4096' 'write_bw -b --use_old_post_send' \
		read_lat 'read_bw -e' atomic_bw; do
		# shellcheck disable=SC2086 # Several words.
		clean_pair ib_$words -d mlx5_0 -F -n 200
	done
}

# variants: default rdma-core
test_ucx() {
	printf '%s\n' 'small -t tag_lat -s 8' 'copied -t tag_bw -s 4000' \
		'large -t tag_bw -s 1000000' 'put -t ucp_put_bw -s 65536' \
		'get -t ucp_get -s 65536' 'atomic -t ucp_fadd -s 8' >batch
	UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=mlx5_0:1 \
		clean_pair ucx_perftest -b batch -n 100 -w 1 -f
}

test_mpi() {
	local program=$BUILD/tests/apps/mpi_check option

	need mpirun
	[[ -x $program ]] || skip 'the build found no MPI'
	for option in --mpi --ucx-mlx5; do
		assert_status 0 "${CHECK[@]}" --mpi "$option" -- \
			mpirun -n 3 "$program" point-to-point collectives one-sided
		assert_contains "$stdout" 'one-sided: ok'
		assert_equal "$stderr" ''
	done
}
