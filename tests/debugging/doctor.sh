# shellcheck shell=bash disable=SC2154
# `softhca doctor`, on this machine and on ones that lack something.
# variants: default

# refusing CALL: run the doctor where that system call is forbidden.
refusing() {
	need strace
	strace -o /dev/null true 2>/dev/null || skip 'ptrace is not allowed'
	capture strace -f -o /dev/null -e "inject=$1:error=EPERM" softhca doctor
}

# variants: default sanitize rdma-core
test_a_working_machine() {
	assert_status 0 softhca doctor
	assert_matches "$stdout" '^ok +shared memory'
	assert_matches "$stdout" '^ok +rdma-core +/.*libibverbs'
	assert_matches "$stdout" '^ok +mlx5 provider +it opens mlx5_'
	assert_equal "$stderr" ''
}

test_no_rdma_core() {
	: >libibverbs.so.1
	assert_status 1 env "LD_LIBRARY_PATH=$PWD" softhca doctor
	assert_matches "$stdout" '^MISSING +rdma-core'
	assert_contains "$stdout" 'To fix: install libibverbs1'
}

test_no_provider() {
	local hide='mount -t tmpfs none /etc/libibverbs.d'

	unshare -rm sh -c "$hide" 2>/dev/null || skip 'no mount namespaces'
	assert_status 1 unshare -rm sh -c "$hide && softhca doctor"
	assert_matches "$stdout" '^ok +rdma-core'
	assert_matches "$stdout" '^MISSING +mlx5 provider'
}

test_no_place_for_a_fabric() {
	mkdir -m 755 open
	assert_status 1 env "SOFTHCA_RUNTIME_DIR=$PWD/open" softhca doctor
	assert_matches "$stdout" '^MISSING +fabric'
	assert_contains "$stderr" "$PWD/open"
}

test_no_shared_memory() {
	refusing memfd_create
	assert_equal "$status" 1
	assert_matches "$stdout" '^MISSING +shared memory'
}

test_limits_are_not_failures() {
	refusing process_vm_readv
	assert_equal "$status" 0
	assert_matches "$stdout" '^limited +direct copies'
	assert_contains "$stdout" ptrace_scope
	assert_status 0 taskset -c "$(grep -oP 'Cpus_allowed_list:\s*\K\d+' /proc/self/status)" \
		softhca doctor
	assert_matches "$stdout" '^limited +cores'
}
