# shellcheck shell=bash
# What every shell case starts with. tests/run sources it before the case's file.
set -Eeuo pipefail
shopt -s inherit_errexit
trap 'echo "${BASH_SOURCE[0]:-}:$LINENO: status $?: $BASH_COMMAND" >&2' ERR

# A stock program can load a sanitized library only after the runtime.
if [[ ${SOFTHCA_TEST_SANITIZER:-} && -z ${LD_PRELOAD:-} ]]; then
	export LD_PRELOAD=$SOFTHCA_TEST_SANITIZER
fi

# fail MESSAGE: end the case, and say which line of it failed.
fail() {
	local frame=1

	while [[ ${BASH_SOURCE[frame]:-} == "${BASH_SOURCE[0]}" ]]; do
		frame=$((frame + 1))
	done
	echo "${BASH_SOURCE[frame]:-}:${BASH_LINENO[frame - 1]}: $*" >&2
	exit 1
}

# skip REASON
skip() {
	echo "$*"
	exit 77
}

# need PROGRAM...: skip the case unless all are installed.
need() {
	local program

	for program; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
	[[ $1 == "$2" ]] || fail "expected '$2', got '$1'"
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "no '$2' in: $1"
}

# assert_lacks TEXT PART
assert_lacks() {
	[[ $1 != *"$2"* ]] || fail "unexpected '$2' in: $1"
}

# assert_matches TEXT REGEX: some line matches the extended expression.
assert_matches() {
	grep -Eq -e "$2" <<<"$1" || fail "no line matches '$2' in: $1"
}

# capture COMMAND...: run it, and set `status`, `stdout` and `stderr`.
capture() {
	status=0
	"$@" >"$SCRATCH/.stdout" 2>"$SCRATCH/.stderr" || status=$?
	stdout=$(<"$SCRATCH/.stdout")
	stderr=$(<"$SCRATCH/.stderr")
}

# assert_status STATUS COMMAND...: `capture`, and check the exit status.
assert_status() {
	capture "${@:2}"
	((status == $1)) ||
		fail "${*:2}: status $status, not $1"$'\n'"$stdout"$'\n'"$stderr"
}

# wait_until COMMAND...: repeat it until it succeeds, for at most 10 seconds.
wait_until() {
	local deadline=$((SECONDS + 10))

	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*"
		sleep 0.02
	done
}

# is_listening PORT: some TCP socket listens there. It does not connect.
is_listening() {
	grep -Eqs ":$(printf %04X "$1") [0:]+ 0A " /proc/net/tcp /proc/net/tcp6
}

# free_port: print an unused TCP port below the ephemeral range.
free_port() {
	local port

	while port=$((10000 + RANDOM % 20000)) && is_listening "$port"; do
		:
	done
	echo "$port"
}

# has_ended PID: a zombie counts, since whoever adopts it may be slow to reap.
has_ended() {
	! grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"
}

# has_listener: some rdma_cm id listens on the fabric.
has_listener() {
	[[ $(softhca status) == *'rdma_cm listeners:'* ]]
}

# query FILTER: of the fabric's status.
query() {
	softhca status --json | jq -c "$1"
}
