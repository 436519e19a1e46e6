# shellcheck shell=bash disable=SC2016,SC2154
# Debuggers, tracers and sanitizers, on a program that moves real traffic.
# variants: default
readonly HERE=$BUILD/tests/debugging
readonly RUN=(softhca run --private)
readonly ARRIVED='every byte arrived'

need_built() {
	[[ -e $HERE/$1 ]] || skip "the compiler could not build $1"
}

need_ptrace() {
	need strace
	strace -o /dev/null true 2>/dev/null || skip 'ptrace is not allowed'
}

assert_clean_run() {
	assert_status 0 "$@"
	assert_contains "$stdout" "$ARRIVED"
	assert_equal "$stderr" ''
}

# It stops for longer than the peer's retries would last.
test_gdb() {
	need gdb
	need_ptrace
	assert_status 0 "${RUN[@]}" gdb -batch -nx -return-child-result \
		-ex 'tbreak follow' -ex 'break verify' -ex run -ex 'shell sleep 0.7' \
		-ex continue -ex backtrace -ex 'info threads' -ex delete -ex continue \
		"$HERE/traffic"
	assert_matches "$stdout" '^#0 +verify '
	assert_matches "$stdout" 'Thread .* "softhca"'
	assert_contains "$stdout" "$ARRIVED"
	assert_lacks "$stdout$stderr" 'softhca: '
	assert_lacks "$stdout" 'received signal'
}

test_gdb_around_run() {
	need gdb
	need_ptrace
	assert_status 0 gdb -batch -nx -return-child-result \
		-ex 'set breakpoint pending on' -ex 'tbreak verify' -ex run \
		-ex continue --args "${RUN[@]}" "$HERE/traffic"
	assert_matches "$stdout" 'breakpoint [.0-9]+, verify '
	assert_contains "$stdout" "$ARRIVED"
}

test_strace() {
	need_ptrace
	assert_clean_run "${RUN[@]}" strace -f -o trace "$HERE/traffic"
	grep -q 'socketpair(AF_UNIX' trace
	assert_clean_run strace -f -o trace "${RUN[@]}" "$HERE/traffic"
}

test_valgrind() {
	local valgrind=(valgrind -q --error-exitcode=9 --leak-check=full
		--show-leak-kinds=definite --errors-for-leak-kinds=definite)

	need valgrind
	assert_clean_run "${RUN[@]}" "${valgrind[@]}" "$HERE/traffic"
	assert_status 9 "${RUN[@]}" "${valgrind[@]}" "$HERE/traffic" uninitialised
	assert_contains "$stderr" 'depends on uninitialised value'
}

test_address_sanitizer() {
	need_built traffic_address
	need_ptrace # For its search for leaks.
	assert_clean_run "${RUN[@]}" "$HERE/traffic_address"
	assert_status 1 "${RUN[@]}" "$HERE/traffic_address" overflow
	assert_contains "$stderr" 'heap-buffer-overflow'
}

test_thread_sanitizer() {
	local program=("$HERE/traffic_thread")

	need_built traffic_thread
	# Older runtimes do not know where newer kernels put a program.
	if setarch -R true 2>/dev/null; then
		program=(setarch -R "${program[@]}")
	fi
	stderr=$("${program[@]}" 2>&1) || true
	[[ $stderr == *'not true: context'* ]] || skip "it cannot run: $stderr"
	assert_clean_run "${RUN[@]}" "${program[@]}"
	assert_clean_run "${RUN[@]}" --no-direct "${program[@]}"
	assert_status 66 "${RUN[@]}" "${program[@]}" race
	assert_contains "$stderr" "global 'contended'"
}

test_deep_binding() {
	local mode

	for mode in deep lazy; do
		assert_clean_run "${RUN[@]}" "$HERE/loader" "$HERE/libplugin.so" $mode
		assert_contains "$stdout" "the plug-in's function"
	done
	assert_clean_run "${RUN[@]}" "$HERE/loader_runpath" "$HERE/libplugin.so" deep
	assert_clean_run "${RUN[@]}" env "LD_LIBRARY_PATH=$HERE" \
		"$HERE/loader" libplugin.so deep
}

test_dlopen_searches_for_its_caller() {
	assert_clean_run "${RUN[@]}" "$HERE/loader_runpath" libplugin.so plain
	assert_contains "$stdout" "the loader's function"
	assert_clean_run "${RUN[@]}" "$HERE/loader" '$ORIGIN/libplugin.so' plain
	capture "${RUN[@]}" "$HERE/loader_runpath" libplugin.so deep
	assert_contains "$stdout" "the plug-in's function"
	assert_clean_run env LD_PRELOAD=libibverbs.so.1 "${RUN[@]}" \
		"$HERE/loader_runpath" libplugin.so deep
	assert_status 1 "${RUN[@]}" "$HERE/loader" libplugin.so deep
	assert_contains "$stderr" 'libplugin.so: cannot open'
}

test_static_program() {
	local loader

	need_built static
	assert_status 7 "${RUN[@]}" "$HERE/static"
	assert_contains "$stderr" "softhca: $HERE/static is statically linked"
	assert_status 7 env "PATH=/none::$HERE:$PATH" "${RUN[@]}" static
	assert_contains "$stderr" "$HERE/static is statically linked"
	loader=$(ldd "$HERE/traffic" | awk '$1 ~ /^\/.*ld/ { print $1 }')
	assert_clean_run "${RUN[@]}" "$loader" "$HERE/traffic"
}

test_setuid_program() {
	cp "$(type -P id)" id
	chmod u+s id
	assert_status 0 "${RUN[@]}" ./id
	assert_equal "$stderr" ''
	if ((EUID == 0)) && chown 65534 id; then
		chmod u+s id
		[[ $(./id -u) == 65534 ]] || skip 'setuid has no effect here'
		capture "${RUN[@]}" ./id
	else
		[[ -u $(type -P mount) ]] || skip 'there is no setuid program'
		grep -q 'NoNewPrivs:.0' /proc/self/status || skip 'setuid has no effect'
		capture "${RUN[@]}" mount --version
	fi
	assert_contains "$stderr" 'is setuid, so it cannot load softhca'
}
