# shellcheck shell=bash
# Shared by the cases in this folder.

# shellcheck source=tests/cli/common.sh
. "$ROOT/tests/cli/common.sh"

# Loopback addresses that no other case, and no simulated host, has.
# shellcheck disable=SC2034
subnet=127.$((64 + RANDOM % 64 + $$ % 2 * 64)).$(($$ / 2 % 256))

# each_case PROGRAM REGEX COMMAND...: run the matching cases of a program that
# uses the verbs harness, each under COMMAND.
each_case() {
	local name names

	names=$("$BUILD/tests/$1" --list | grep -E "$2")
	for name in $names; do
		assert_status 0 "${@:3}" "$BUILD/tests/$1" "$name"
	done
}
