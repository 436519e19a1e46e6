# shellcheck shell=bash
# Shared by the cases in this folder.

# daemon_pid [OPTION...]
daemon_pid() {
	softhca status --json "$@" | jq -e .daemon_pid
}

no_fabric_is_left() {
	[[ -z $(ls -A "$SOFTHCA_RUNTIME_DIR") ]]
}

kill_daemon() {
	kill -KILL "$1"
	wait_until has_ended "$1"
}
