# shellcheck shell=bash disable=SC2154
# libfabric's verbs provider, between two hosts.
# variants: default rdma-core

# shellcheck source=tests/tools/two_hosts.sh
. "$ROOT/tests/tools/two_hosts.sh"

readonly ITERATIONS=20
# It would listen on a fixed port.
export FI_VERBS_DGRAM_USE_NAME_SERVER=0

# fi_pingpong has other names for the port, and cannot choose a free one.
# shellcheck disable=SC2016 # The inner shell expands them.
readonly LAUNCH='options=$0 port=$1; shift 3
	exec fi_pingpong $options "$(test $# = 0 && echo -B || echo -P)" "$port" "$@"'

# check_pingpong ENDPOINT DOMAIN_SUFFIX SIZE: its -c checks every byte.
check_pingpong() {
	local bytes=$(($3 * ITERATIONS))

	between_hosts "$bytes" "$bytes" sh -c "$LAUNCH" \
		"-p verbs -e $1 -d $device$2 -S $3 -I $ITERATIONS -c" "$(free_port)"
	assert_matches "$client_output" "^[0-9.km]+ +$ITERATIONS +=$ITERATIONS "
}

test_connected() {
	need fi_pingpong
	on_both_devices check_pingpong msg '' 65536
}

test_reliable_datagrams() {
	need fi_pingpong
	on_both_devices check_pingpong rdm '' 300000
}

test_datagrams() {
	need fi_pingpong
	on_both_devices check_pingpong dgram -dgram 900
}

# variants: default sanitize rdma-core
test_a_host_offers_its_own_addresses() {
	local name address

	need fi_info
	softhca up >/dev/null
	assert_status 0 softhca run --host other -- fi_info -p verbs -t FI_EP_MSG -v
	for name in other other-ib0; do
		address=$(softhca run --host other -- getent ahostsv4 "$name" |
			awk 'NR == 1 { print $1 }')
		assert_contains "$stdout" "src_addr: fi_sockaddr_in://$address:0"
	done
}
