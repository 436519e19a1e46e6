# shellcheck shell=bash disable=SC2016,SC2154
# What the program under `softhca run` inherits.
# variants: default sanitize
# shellcheck source=tests/cli/common.sh
. "$ROOT/tests/cli/common.sh"

test_exit_status() {
	assert_status 42 softhca run --private sh -c 'exit 42'
	assert_status 143 softhca run --private sh -c 'kill $$'
	assert_status 127 softhca run --private ./no-such-program
	assert_contains "$stderr" "cannot run './no-such-program'"
	touch plain
	assert_status 126 softhca run --private ./plain
	wait_until no_fabric_is_left
}

test_options_after_the_command_are_its_own() {
	assert_equal "$(softhca run --private echo --host -h)" '--host -h'
}

test_process_is_the_callers() {
	softhca run --private sh -c 'echo $$' >pid &
	wait $!
	assert_equal "$(<pid)" $!
}

test_signals_are_the_callers() {
	local show=(grep -E '^(Sig(Blk|Ign|Pnd)|ShdPnd|Umask)' /proc/self/status)
	local setting

	for setting in --block-signal=CHLD,ALRM,TERM --ignore-signal=CHLD,PIPE; do
		assert_equal "$(env "$setting" softhca run --private "${show[@]}")" \
			"$(env "$setting" "${show[@]}")"
	done
}

test_descriptors_are_the_callers() {
	assert_equal "$(softhca run --private ls /proc/self/fd 7</dev/null <&-)" \
		"$(ls /proc/self/fd 7</dev/null <&-)"
	softhca run --private touch ran <&- >&- 2>&-
	[[ -e ran ]]
}

test_no_child_is_left() {
	local parents

	parents=$(softhca run --private sh -c \
		'exec grep -shx "PPid:.$$" /proc/[0-9]*/status') || true
	assert_equal "$parents" ''
	# The same search does find a child.
	softhca run --private sh -c \
		'sleep 9 & exec grep -sqx "PPid:.$$" /proc/[0-9]*/status'
}

test_preload_list() {
	local ours=$BUILD/libsofthca.so first=${LD_PRELOAD:+$LD_PRELOAD:}

	assert_equal "$(LD_PRELOAD="${first}libm.so.6 libc.so.6" \
		softhca run softhca run printenv LD_PRELOAD)" \
		"$first$ours:libm.so.6:libc.so.6"
	# Only the name matters here, so the loader's complaint does not.
	assert_equal "$(LD_PRELOAD=$first/none/libasan.so.8:libm.so.6 \
		softhca run printenv LD_PRELOAD 2>/dev/null)" \
		"$first/none/libasan.so.8:$ours:libm.so.6"
}

test_nested_commands_inherit() {
	local script='echo "${SOFTHCA_FABRIC_DIR##*/} $SOFTHCA_HOST" \
		"$SOFTHCA_NO_DIRECT$SOFTHCA_NO_INLINE"'
	local outer=(softhca run --fabric lab --host a --no-direct --no-inline)

	assert_equal "$("${outer[@]}" softhca run sh -c "$script")" 'lab a 11'
	assert_equal "$("${outer[@]}" softhca run --fabric other --host b \
		sh -c "$script")" 'other b 11'
	assert_contains "$("${outer[@]}" softhca status)" "fabric 'lab'"
}

test_each_rank_gets_its_host() {
	local description=/sys/class/infiniband/mlx5_0/node_desc

	assert_equal "$(softhca run --private --host 'n%r' \
		env PMI_RANK=12 cat "$description")" 'n12 mlx5_0'
}

test_unusable_library() {
	mkdir 'a b'
	cp "$SOFTHCA" 'a b'
	assert_status 1 'a b/softhca' run --private true
	assert_contains "$stderr" 'libsofthca.so is neither'
	cp "$BUILD/libsofthca.so" 'a b'
	assert_status 1 'a b/softhca' run --private true
	assert_contains "$stderr" 'no space or colon'
}
