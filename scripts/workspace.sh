# shellcheck shell=bash
# Keep the demo and the benchmarks apart from the user's own fabrics.

# open_workspace SOFTHCA: make the directory $workspace, with a default fabric
# of its own. Both go when the script ends.
open_workspace() {
	workspace=$(mktemp -d /tmp/softhca-dev.XXXXXX)
	workspace_softhca=$1
	trap close_workspace EXIT
	unset SOFTHCA_FABRIC_DIR SOFTHCA_HOST
	export SOFTHCA_RUNTIME_DIR=$workspace/run
	mkdir -m 700 "$SOFTHCA_RUNTIME_DIR"
}

close_workspace() {
	local running

	mapfile -t running < <(jobs -pr)
	((${#running[@]} == 0)) || kill "${running[@]}" 2>/dev/null || true
	timeout 5 "$workspace_softhca" down &>/dev/null || true
	rm -rf "$workspace"
}
