# shellcheck shell=bash
# Shared by the cases in this folder.

# daemon_pid [OPTION...]
daemon_pid() {
	softhca status --json "$@" | jq -e .daemon_pid
}

# A zombie counts: whoever adopts a daemon may be slow to reap it.
has_ended() {
	! grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"
}

no_fabric_is_left() {
	[[ -z $(ls -A "$SOFTHCA_RUNTIME_DIR") ]]
}

kill_daemon() {
	kill -KILL "$1"
	wait_until has_ended "$1"
}
