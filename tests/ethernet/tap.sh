# shellcheck shell=bash disable=SC2154
# `softhca tap`, each case in a network namespace of its own.

# in_namespace COMMAND...: it may be a function of this file.
in_namespace() {
	need unshare ip ping
	unshare -Urn ip tuntap add tap0 mode tap 2>/dev/null ||
		skip 'this user cannot make a TAP device in a namespace'
	# shellcheck disable=SC2016 # The inner shell expands them.
	unshare -Urn bash -c '. "$ROOT/tests/lib.sh"; . "$0"; "$@"' \
		"$ROOT/tests/ethernet/tap.sh" "$@"
}

answer_the_kernel() {
	in_namespace softhca run --private -- \
		"$BUILD/tests/ethernet/tap_cases" "$1.roce"
}

test_ping() { answer_the_kernel ping; }

test_vxlan() {
	unshare -Urn ip link add vx0 type vxlan id 1 dstport 4789 2>/dev/null ||
		skip 'this user cannot make a VXLAN device in a namespace'
	answer_the_kernel vxlan
}

# start_tap NAME: make the device, join it, and print the process's id.
start_tap() {
	ip tuntap add "$1" mode tap
	softhca tap "$1" | grep -Eo '[0-9]+$'
}

check_lifetime() {
	local first second job

	softhca up >/dev/null
	first=$(start_tap tap0 7>held)
	second=$(start_tap tap1)
	assert_lacks "$(ls -l "/proc/$first/fd/" "/proc/$first/cwd")" "$SCRATCH"
	ip link delete tap0
	wait_until has_ended "$first"
	! has_ended "$second" || fail 'the other device went too'

	ip tuntap add tap2 mode tap multi_queue
	softhca tap --foreground tap2 >output &
	job=$!
	wait_until grep -q "process $job" output
	softhca down
	wait_until has_ended "$second"
	wait_until has_ended "$job"
	wait "$job"

	# It does not keep a fabric alive.
	ip tuntap add tap3 mode tap
	first=$(softhca run --private -- softhca tap tap3 | grep -Eo '[0-9]+$')
	wait_until has_ended "$first"
}

test_lifetime() { in_namespace check_lifetime; }

check_refusals() {
	local i

	softhca up >/dev/null
	assert_status 1 softhca tap absent0
	assert_contains "$stderr" 'ip tuntap add absent0'
	assert_lacks "$(ip link)" absent0
	assert_status 1 softhca tap lo
	assert_contains "$stderr" 'not a TAP device'
	for i in {1..7}; do
		start_tap "tap$i" >/dev/null
	done
	assert_status 1 softhca tap tap1
	assert_contains "$stderr" busy
	ip tuntap add tap8 mode tap
	assert_status 1 softhca tap tap8
	assert_contains "$stderr" '7 TAP devices at the most'
	softhca down
}

test_refusals() { in_namespace check_refusals; }
