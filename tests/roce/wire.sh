# shellcheck shell=bash
# The gateway on loopback, against a scripted machine and against a mirror.

# shellcheck source=tests/roce/common.sh
. "$ROOT/tests/roce/common.sh"

# librdmacm keeps its devices open, which a leak check would report.
# variants: default sanitize
test_packet_by_packet() {
	need jq
	ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:detect_leaks=0} \
		each_case roce/wire_cases . \
		softhca run --private --roce "$subnet.2" --allow "$subnet.0/29" --
}

# mirrored PERCENT TOPIC REGEX: cases of the verbs suite, through mirror.c.
mirrored() {
	SOFTHCA_TEST_MIRROR=::ffff:$subnet.3 \
		each_case "verbs/test_$2" "^($3)\\.roce\$" \
		"$BUILD/tests/roce/mirror" "$subnet.3" "$1" \
		softhca run --private --roce "$subnet.2" --
}

# variants: default sanitize
test_every_operation() {
	mirrored 0 transfer '(scatter_gather|inline_data)\.\w*\.(rc|uc|ud)'
}

# variants: default sanitize
test_errors() {
	mirrored 0 errors 'remote\.\w*(\.rc)?|long_\w*'
}

# variants: default
test_loss_duplication_and_reordering() {
	mirrored 1 transfer 'stream\.(send_imm|read)\.rc'
	mirrored 3 order reads_follow_writes_and_fences_follow_reads
}

test_atomics_of_many_processes_under_loss() {
	mirrored 3 atomic from_many_processes
}

# variants: default sanitize
test_xrc_and_memory_windows() {
	mirrored 0 xrc every_operation_finds_its_srq.rc
	mirrored 0 window 'remote_invalidation.rc|grants_access.type2.(rc|uc)'
}
