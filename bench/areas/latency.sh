# shellcheck shell=bash
# The latency of 8 bytes: one way, but for a READ the whole round trip.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

row_send_lat() {
	local prefix own bare

	own=$(perftest ib_send_lat latency 8 300000) || true
	bare=$(probe shared-pingpong 500000) || true
	figure 'ib_send_lat, 8 B' us "$own"
	for prefix in "${ucx_builds[@]}"; do
		versus "${ucx_names[$prefix]} tcp, tag_lat" \
			"$(ucx "$prefix" tcp tag_lat 8 30000 overall_lat)" '<= 0.1'
		versus "${ucx_names[$prefix]} sm, tag_lat" \
			"$(ucx "$prefix" sm tag_lat 8 300000 overall_lat)"
	done
	versus 'bare shared-memory ping-pong' "$bare"
	figure 'ib_send_lat, beyond the bare ping-pong' us \
		"$([[ $own && $bare ]] && convert "x - $bare" <<<"$own")" '<= 0.15'
}

row_write_lat() {
	figure 'ib_write_lat, 8 B' us "$(perftest ib_write_lat latency 8 100000)"
	versus 'bare process_vm_writev, one call' \
		"$(probe writev-call 200000)" '< 1'
	versus 'bare process_vm_writev, ping-pong' \
		"$(probe writev-pingpong 100000)" '< 1'
}

row_read_lat() {
	figure 'ib_read_lat, 8 B' us "$(perftest ib_read_lat latency 8 200000)"
	versus 'bare process_vm_writev, one call' \
		"$(probe writev-call 200000)" '<= 1.25'
}
