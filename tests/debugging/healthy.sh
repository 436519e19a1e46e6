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

test_perftest_over_rdma_cm() {
	local command=(ib_write_bw -R -F -n 100) job

	# shellcheck source=tests/cm/common.sh
	. "$ROOT/tests/cm/common.sh"
	need ib_write_bw
	softhca up >/dev/null
	softhca run --check --host server -- "${command[@]}" >/dev/null &
	job=$!
	wait_until has_listener
	assert_status 0 softhca run --check -- "${command[@]}" -d mlx5_0 server-ib0
	wait "$job"
}

# clean_ucx TEST:SIZE...
clean_ucx() {
	local item

	for item; do
		echo "$item -t ${item%:*} -s ${item#*:}"
	done >list
	UCX_TLS=${transports:-rc_verbs,ud_verbs} UCX_NET_DEVICES=mlx5_0:1 \
		clean_pair ucx_perftest -b list -n 100 -w 1 -f
}

# variants: default rdma-core
test_ucx_messages() {
	clean_ucx tag_lat:8 tag_bw:4000 tag_bw:1000000
	transports=ud_verbs clean_ucx tag_lat:8 tag_bw:100000
}

# A large ucp_put_bw does write to a buffer that is being sent.
test_ucx_one_sided() {
	clean_ucx ucp_put_lat:65536 ucp_put_bw:8 ucp_get:65536 ucp_fadd:8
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
