# shellcheck shell=bash
# rdma_cm and the fabric under it: names, links, subnet managers and deaths.
# variants: default sanitize

# shellcheck source=tests/cm/common.sh
. "$ROOT/tests/cm/common.sh"

declare stderr stdout

test_status_shows_addresses_and_listeners() {
	need rping jq
	softhca up
	on server rping -s -p 7000 &
	wait_until has_listener
	assert_equal "$(softhca status --json |
		jq -c '[.hosts[].devices[] | [.hostname, .addresses[0]]]')" \
		'[["node0-ib0","127.2.0.0"],["node0","127.1.0.0"],["server-ib0","127.2.0.1"],["server","127.1.0.1"]]'
	assert_matches "$(softhca status)" \
		'^ +rdma_cm: server, 127.1.0.1, fe80::202:c9ff:fe00:21$'
	assert_matches "$(softhca status)" '^ +server +0.0.0.0:7000 +pid [0-9]+ +rping$'
}

test_rdma_resource_shows_ids() {
	local -x PATH=$PATH:/usr/sbin

	need rping rdma
	softhca up
	on server rping -s -P -p 7000 &>/dev/null &
	wait_until has_listener
	on client rping -c -a server -p 7000 &>/dev/null &
	wait_until is_connected
	assert_matches "$(on server rdma resource show cm_id)" \
		'mlx5_0.* state LISTEN ps TCP .*pid [0-9]+ .*src-addr 0.0.0.0:7000'
	assert_matches "$(on server rdma resource)" 'mlx5_1: .* cm_id 2 '
	assert_matches "$(on client rdma resource show cm_id)" \
		'src-addr 127.1.0.2:[0-9]+ dst-addr 127.1.0.1:7000'
}

is_connected() {
	[[ $(on server rdma resource show cm_id) == *'mlx5_1/1 '*'qp-type RC state CONNECT'* ]]
}

test_names_resolve_both_ways() {
	softhca up
	on server true
	assert_matches "$(on client getent ahostsv4 server)" '^127.1.0.1 +STREAM server$'
	assert_matches "$(on client getent hosts SERVER-IB0)" '^127.2.0.1 +SERVER-IB0$'
	assert_matches "$(on client getent hosts 127.2.0.2)" '^127.2.0.2 +client-ib0$'
	assert_matches "$(on client getent hosts 127.1.0.0)" '^127.1.0.0 +node0$'
	assert_equal "$(on client getent hosts localhost)" "$(getent hosts localhost)"
}

test_sysfs_has_the_device() {
	assert_equal "$(softhca run --private cat /sys/class/misc/rdma_cm/{abi_version,dev} \
		/sys/class/infiniband/mlx5_{0,1}/device/net/lo/dev_port)" $'4\n10:121\n0\n0'
	assert_equal "$(softhca run --private stat -c '%F %t:%T' /dev/infiniband/rdma_cm)" \
		'character special file a:79'
}

# fails_with EVENT EXPLANATION: for rping, from the client to the server.
fails_with() {
	capture on client rping -c -C 1 -a "$(address_of server)"
	assert_contains "$stderr" "$1"
	assert_matches "$stderr" "^softhca: .*$2"
	assert_equal "$(grep -c softhca: <<<"$stderr")" 1
}

nobody_listens() {
	on server true
	fails_with 'RDMA_CM_EVENT_REJECTED, error 8' \
		"no rdma_cm id listens on 127.[12].0.1:7174, which is $device on server"
}

test_no_listener() {
	need rping
	each_device nobody_listens
}

link_is_down() {
	on server true
	softhca link "server/$device/1" down
	fails_with 'RDMA_CM_EVENT_ADDR_ERROR, error -110' 'its port is not ACTIVE'
}

test_no_route() {
	need rping
	each_device link_is_down
}

# variants: default
test_lost_messages_are_sent_again() {
	need ucmatose
	softhca up
	on server ucmatose -c 20 -C 0 >/dev/null &
	wait_until has_listener
	softhca fault add drop --opcode mad --count 5
	assert_status 0 softhca run --host client --time-scale 0.01 ucmatose -c 20 -C 0 -s server
	assert_contains "$stdout" 'return status 0'
	assert_matches "$(softhca fault list)" ' hits 5$'
}

test_a_silent_peer_is_unreachable() {
	need rping
	softhca up
	on server true
	softhca fault add drop --opcode mad
	capture softhca run --host client --time-scale 0.001 rping -c -a server
	assert_contains "$stderr" 'RDMA_CM_EVENT_UNREACHABLE, error -110'
	assert_contains "$stderr" "softhca: 127.1.0.1:7174 has not answered rdma_cm's REQ"
}

# variants: default
test_wireshark_reads_the_exchange() {
	need rping tshark
	softhca run --private --capture cm.pcapng sh -c "rping -s -C 1 & rping -c -C 1 -a node0; wait"
	assert_equal "$(tshark -r cm.pcapng -Y _ws.malformed)" ''
	assert_matches "$(tshark -r cm.pcapng -Y infiniband.cm.req -T fields \
		-e infiniband.cm.req.serviceid.dport -e infiniband.cm.req.ip_cm.dip4)" \
		$'^0x1c06\t127.1.0.0$'
	assert_matches "$(tshark -r cm.pcapng | grep -o 'CM: [A-Za-z]*' | xargs)" \
		'^CM: ConnectRequest CM: ConnectReply CM: ReadyToUse CM: DisconnectRequest'
}

# The route to the server's LID is still in the switches.
test_the_subnet_manager_has_gone() {
	local -x OSM_TMP_DIR=$SCRATCH OSM_CACHE_DIR=$SCRATCH PATH=$PATH:/usr/sbin

	need rping opensm
	device=mlx5_0
	softhca up --sm none
	on server true
	on client true
	# ASan checks write's buffer afterwards, when opensm may have freed it.
	echo interceptor_name:write >suppressions
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:suppressions=$PWD/suppressions \
		on node0 opensm -o -f log
	fails_with 'RDMA_CM_EVENT_ROUTE_ERROR, error -22' \
		'the subnet administrator is not running'
}

has_joined() {
	grep -q 'joined dgid: ff12:4001:ffff::f01:203' joiner.out
}

# variants: default
test_opensm_gives_paths_and_groups() {
	local -x OSM_TMP_DIR=$SCRATCH OSM_CACHE_DIR=$SCRATCH PATH=$PATH:/usr/sbin
	local joiner

	need rping mckey opensm saquery
	softhca up --sm none --topology fat-tree:8
	on node0001 opensm -d 2 -f log -s 0 >/dev/null &
	wait_until grep -qs 'SUBNET UP' log
	on node0008 rping -s -V -C 5 &
	wait_until has_listener
	assert_status 0 on node0002 rping -c -V -v -C 5 -a node0008
	assert_contains "$stdout" 'rdma-ping-4: '

	softhca run --host node0003 stdbuf -oL mckey -m 239.1.2.3 -b node0003 >joiner.out &
	joiner=$!
	wait_until has_joined
	group_is_listed
	kill -KILL "$joiner"
	wait_until group_is_gone
}

group_is_listed() {
	[[ $(on node0002 saquery -g) == *ff12:4001:ffff::f01:203* ]]
}

group_is_gone() {
	! group_is_listed
}

test_a_stopped_fabric_removes_the_device() {
	local job

	need rping
	softhca up
	on server rping -s 2>errors &
	job=$!
	wait_until has_listener
	kill -KILL "$(softhca status | sed -n 's/.*daemon pid //p')"
	wait "$job" || true
	assert_contains "$(<errors)" 'cma detected device removal'
}

# variants: default
test_datagrams_come_from_the_hosts_own_address() {
	need python3
	softhca up >/dev/null
	on server true
	assert_status 0 on client python3 -c '
from socket import *
for name in "server", "server-ib0", "127.0.0.1":
    receiver, loose, connected, bound = (socket(AF_INET, SOCK_DGRAM) for _ in range(4))
    receiver.bind((name, 0))
    to = receiver.getsockname()
    loose.sendto(b"a", to)
    connected.connect(to)
    connected.send(b"b")
    bound.bind(("127.0.0.9", 0))
    bound.sendto(b"c", to)
    print(*(source[0] for _, source in sorted(receiver.recvfrom(1) for _ in range(3))))'
	assert_equal "$stdout" '127.1.0.2 127.1.0.2 127.0.0.9
127.2.0.2 127.2.0.2 127.0.0.9
127.0.0.1 127.0.0.1 127.0.0.9'
}
