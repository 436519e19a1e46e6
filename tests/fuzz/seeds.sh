# shellcheck shell=bash
# Each fuzz target's seeds still get as far as they were made to. What fuzzing
# has found is among them.
# variants: default sanitize

replay() {
	"$ROOT/tests/fuzz/run" "$BUILD" replay "$1"
}

test_command() {
	replay command
}

test_wqe() {
	replay wqe
}

test_mad() {
	replay mad
}

test_frame() {
	replay frame
}

test_roce() {
	need unshare ip
	unshare -Urnm mount -t tmpfs none /run 2>/dev/null ||
		skip 'no network namespaces'
	replay roce
}

test_topology() {
	replay topology
}

test_daemon() {
	replay daemon
}
