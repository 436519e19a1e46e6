# shellcheck shell=bash
# Raw Ethernet. Rates count the frames that the receiving program has polled.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

readonly STREAM_MILLISECONDS=400

# steered LENGTH CONVERSATIONS RULES: set `rate` and `insertion`. See steered.c.
steered() {
	read -r rate insertion < <(timeout --foreground "$pair_timeout" \
		"$softhca" run --host receiver -- "$build/bench/ethernet/steered" \
		"$client_cpu" "$server_cpu" "$@" "$STREAM_MILLISECONDS") || true
}

# Over a veth pair in a network namespace that ends with the program.
af_packet() {
	# shellcheck disable=SC2016 # The inner shell expands them.
	timeout --foreground "$pair_timeout" unshare -Urn sh -ec '
		ip link add name from type veth peer name to
		ip link set dev from up
		ip link set dev to up
		exec "$0" "$@"' "$build/bench/ethernet/af_packet" \
		"$client_cpu" "$server_cpu" from to "$STREAM_MILLISECONDS"
}

row_frame_rate() {
	local rate insertion

	steered 64 4096 1
	figure '64 B GRE frames, counted, inner RSS' M/s "$rate"
	versus 'AF_PACKET over veth' "$(af_packet)" '>= 8'
	steered 92 4096 1
	figure '92 B VXLAN frames, counted, inner RSS' M/s "$rate"
}

# Each conversation hits a rule of its own, in random order.
row_many_rules() {
	local rate insertion crowded_insertion conversations

	for conversations in 4,096 100,000; do
		steered 64 "${conversations/,/}" 100000
		crowded_insertion=$insertion
		figure "100,000 rules, 8 masks, $conversations in use" M/s "$rate"
		steered 64 "${conversations/,/}" 1
		versus 'the same frames, one rule' "$rate" '>= 0.5'
	done
	figure 'inserting a rule beside 100,000' us "$crowded_insertion"
	steered 64 100 100
	versus 'beside 100' "$insertion" '<= 1.2'
}

row_toeplitz() {
	local tables bits

	read -r tables bits < <(taskset -c "$client_cpu" \
		"$build/bench/ethernet/toeplitz") || true
	figure 'Toeplitz hashes, IPv6 with ports' M/s "$tables"
	versus 'bit by bit' "$bits" '>= 15'
}
