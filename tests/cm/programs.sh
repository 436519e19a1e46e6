# shellcheck shell=bash
# Stock programs that connect through librdmacm, between two hosts.
# variants: default sanitize rdma-core

# shellcheck source=tests/cm/common.sh
. "$ROOT/tests/cm/common.sh"

declare server_output client_output stdout stderr

rping_between() {
	meet 40000 40000 rping -s -V -S 400 -C 100 "$@" ::: \
		rping -c -V -v -S 400 -C 100 -a "$(address_of server)" "$@"
	assert_contains "$client_output" 'ping data: rdma-ping-99: '
}

# variants: default sanitize rdma-core no-inline no-direct
test_rping() {
	need rping
	each_device rping_between
}

test_rping_with_its_own_qp() {
	need rping
	each_device rping_between -q
}

# link_local HOST: its IPv6 address on `device`.
link_local() {
	softhca status --json | jq -r --arg name "$(address_of "$1")" \
		'.hosts[].devices[] | select(.hostname == $name) | .addresses[1]'
}

rping_over_ipv6() {
	on server true
	meet 40000 40000 rping -s -V -S 4000 -C 10 -a :: ::: \
		rping -c -V -v -S 4000 -C 10 -a "$(link_local server)"
	assert_contains "$client_output" 'ping data: rdma-ping-9: '
}

test_rping_over_ipv6() {
	need rping jq
	each_device rping_over_ipv6
}

ucmatose_between() {
	local options=(-c 20 -C 10 -S 1000 "$@")

	meet 200000 200000 ucmatose "${options[@]}" ::: \
		ucmatose "${options[@]}" -s "$(address_of server)"
	assert_contains "$server_output" $'test complete\nreturn status 0'
	assert_contains "$client_output" $'test complete\nreturn status 0'
}

test_ucmatose() {
	need ucmatose
	each_device ucmatose_between
}

test_ucmatose_migrates_and_sets_options() {
	need ucmatose
	each_device ucmatose_between -m -t 32 -a 12
}

test_ucmatose_by_gid() {
	need ucmatose jq
	device=mlx5_0
	softhca up
	on server true
	meet 10000 10000 ucmatose -S 1000 -f gid -P ib -b "$(link_local server)" ::: \
		ucmatose -S 1000 -f gid -P ib -s "$(link_local server)"
	assert_contains "$client_output" 'return status 0'
}

udaddy_between() {
	meet 30000 30000 udaddy -c 3 -S 1000 ::: \
		udaddy -c 3 -S 1000 -s "$(address_of server)"
	assert_contains "$server_output" 'data transfers complete'
	assert_contains "$client_output" 'data transfers complete'
}

test_udaddy() {
	need udaddy
	each_device udaddy_between
}

has_joined() {
	grep -q 'joined dgid' server.out
}

mckey_between() {
	local ready=has_joined options=(-m 239.1.2.3 -C 10 -S 1000)

	meet 10000 0 stdbuf -oL mckey "${options[@]}" -b "$(address_of server)" ::: \
		mckey "${options[@]}" -b "$(address_of client)" -s -o
	assert_contains "$server_output" 'data transfers complete'
}

# mckey sleeps for three seconds, so the two devices go side by side.
mckey_apart() {
	mkdir "$device"
	cd "$device" || return
	mckey_between
}

# variants: default rdma-core
test_mckey() {
	need mckey
	on_both_devices mckey_apart
}

rdma_server_between() {
	meet 16 16 rdma_server ::: rdma_client -s "$(address_of server)"
	assert_contains "$server_output" 'rdma_server: end 0'
	assert_contains "$client_output" 'rdma_client: end 0'
}

test_rdma_server() {
	need rdma_server
	each_device rdma_server_between
}

rstream_between() {
	local options=(-T v -S 65536 -C 20 -I 1 "$@")

	meet 1310720 1310720 rstream "${options[@]}" ::: \
		rstream "${options[@]}" -s "$(address_of server)"
	assert_matches "$client_output" '^custom +64k +20 +1 '
}

test_rstream() {
	need rstream
	each_device rstream_between -T b
}

test_rstream_without_blocking() {
	need rstream
	each_device rstream_between -T n
}

riostream_between() {
	local options=(-T v -S 65536 -C 20 -I 1)

	meet 1310720 1310720 riostream "${options[@]}" ::: \
		riostream "${options[@]}" -s "$(address_of server)"
	assert_matches "$client_output" '^custom +64k +20 +1 '
}

# variants: default rdma-core
test_riostream() {
	need riostream
	each_device riostream_between
}

is_bound_to_udp() {
	[[ $(ss -Hlun "sport = $1") ]]
}

# udpong_bound_to ADDRESS. The first datagrams go over UDP, and the rest over UD.
# The server never ends.
udpong_bound_to() {
	local device=mlx5_0 before port

	softhca up >/dev/null
	before=$(port_bytes) port=$(free_port)
	on server udpong -T b -p "$port" -b "$1" &>server.out &
	wait_until is_bound_to_udp "$port"
	assert_status 0 on client udpong -T b -T e -p "$port" -s server-ib0 \
		-S 1000 -C 200
	assert_matches "$stdout" '^custom +1000 +[0-9]+ '
	assert_lacks "$stderr$(<server.out)" softhca:
	assert_moved "$before" 100000 100000
}

test_udpong() {
	need udpong ss
	udpong_bound_to server-ib0
}

# variants: default
test_udpong_on_the_wildcard() {
	need udpong ss
	udpong_bound_to 0.0.0.0
}

rcopy_between() {
	local before

	rm -f copy
	before=$(port_bytes)
	on server rcopy &>server.out &
	wait_until has_listener
	on client rcopy original "$(address_of server):$SCRATCH/copy"
	cmp original copy
	assert_moved "$before" 1000000 0
}

test_rsockets_copy_a_file() {
	need rcopy
	head -c 1000000 /dev/urandom >original
	each_device rcopy_between
}

# Its ids share the CQs of the first, which it destroys first. The server never
# ends.
cmtime_between() {
	local before

	before=$(port_bytes)
	on server cmtime -c 20 &>server.out &
	wait_until has_listener
	assert_status 0 on client cmtime -c 20 -s "$(address_of server)"
	assert_matches "$stdout" '^disconnect +: '
	assert_lacks "$stdout" 'event:'
	assert_lacks "$(grep -v 'is still in use' <<<"$stderr")" softhca:
	assert_moved "$before" $((20 * 3 * 256)) $((20 * 2 * 256))
}

# variants: default
test_cmtime() {
	need cmtime
	each_device cmtime_between
}

rdma_xserver_between() {
	meet 16 0 rdma_xserver -c x ::: rdma_xclient -c x -s "$(address_of server)"
	assert_contains "$server_output" 'rdma_xserver: end 0'
	assert_contains "$client_output" 'rdma_xclient: end 0'
}

test_xrc() {
	need rdma_xserver
	each_device rdma_xserver_between
}

preloaded_between() {
	# shellcheck disable=SC2016 # The inner shell expands them.
	local command=(sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"' "$1"
		rstream -T s -T v -S 65536 -C 20 -I 1)

	meet 1310720 1310720 "${command[@]}" ::: \
		"${command[@]}" -s "$(address_of server)"
	assert_matches "$client_output" '^custom +64k +20 +1 '
}

# variants: default
test_rsockets_carry_ordinary_sockets() {
	local libraries=(/usr/lib/*/rsocket/librspreload.so)

	need rstream
	[[ -e ${libraries[0]} ]] || skip 'librspreload is not installed'
	each_device preloaded_between "${libraries[0]}"
}

perftest_between() {
	local command=("$1" -R -F -d "$device" -s 4096 -n 100)

	meet "$2" "$3" "${command[@]}" ::: "${command[@]}" "$(address_of server)"
	assert_matches "$client_output" 'rdma_cm QPs[[:space:]]+: ON'
	assert_matches "$client_output" '^ +4096 +100 '
}

test_perftest_write() {
	need ib_write_bw
	each_device perftest_between ib_write_bw 409600 0
}

# variants: default
test_perftest_read() {
	need ib_read_bw
	each_device perftest_between ib_read_bw 0 409600
}

# variants: default
test_perftest_send() {
	need ib_send_lat
	each_device perftest_between ib_send_lat 409600 409600
}

qperf_listens() {
	is_listening "$port"
}

qperf_between() {
	local ready=qperf_listens leaks='is still in use' port

	port=$(free_port)
	meet 409600 0 qperf -lp "$port" ::: qperf -lp "$port" -cm1 -n 100 \
		-vvs -m 4096 "$(address_of server)" rc_bw quit
	assert_matches "$client_output" '^ +(rem_)?recv_msgs += +100 *$'
}

# Its server's worker ends by destroying a QP that the listener does not have,
# which a sanitizer would report.
# variants: default rdma-core
test_qperf() {
	need qperf
	each_device qperf_between
}

fio_between() {
	local leaks='is still in use'
	local job=(fio --name=rdma --ioengine=rdma --port=7000 --bs=64k --size=4m
		--thread)

	meet 4194304 0 "${job[@]}" --rw=read --iodepth=16 ::: "${job[@]}" \
		--rw=write --verb=write --hostname="$(address_of server)"
	assert_matches "$client_output" 'WRITE: .* io=4096KiB'
}

# variants: default rdma-core
test_fio() {
	need fio
	each_device fio_between
}
