# shellcheck shell=bash disable=SC2154
# infiniband-diags on a fabric with the built-in SM. That gives LID 1 to the
# first leaf, 2 and 3 to its hosts, 4 and 5 to the spines, and 7 to host 3.
# variants: default sanitize

# shellcheck source=tests/management/common.sh
. "$ROOT/tests/management/common.sh"

test_discovery() {
	fat_tree
	assert_matches "$(on 3 ibstat)" 'Base lid: 7$'
	assert_status 0 on 8 ibnetdiscover
	assert_equal "$(grep -c '^Ca' <<<"$stdout") $(grep -c '^Switch' <<<"$stdout")" '8 6'
	assert_matches "$stdout" '"node0003 mlx5_0" lid 7 4xEDR'
	assert_equal "$(on 1 iblinkinfo | grep -c '4X .*25.78125 Gbps Active/')" 32
}

test_smpquery_by_every_route() {
	fat_tree
	assert_contains "$(on 1 smpquery nd 7)" 'node0003 mlx5_0'
	assert_contains "$(on 1 smpquery -D nd 0,1,3,2,1)" 'node0003 mlx5_0'
	assert_contains "$(on 1 smpquery -c nd 4 0,2,1)" 'node0003 mlx5_0'
	assert_contains "$(on 1 smpquery -G nd 0x0002c90300000030)" 'node0003'
	assert_matches "$(on 3 smpquery ni 4)" '^LocalPort:\.+2$'
	assert_matches "$(on 1 smpquery si 4)" '^LinearFdbTop:\.+14$'
	assert_lacks "$(on 1 smpquery pi 4 0)" IsMulticastFDBTopSupported
	assert_status 0 on 1 smpquery pi 7
	assert_contains "$stdout" IsSetNodeDescriptionSupported
	assert_contains "$stdout" IsPortInfoExtendedSupported
	assert_matches "$(on 1 smpquery pie 7 1)" '^FECModeActive:\.+2$'
	# An adapter does not forward, and has no SwitchInfo.
	assert_status 255 on 1 smpquery -t 20 -D nd 0,1,2,1
	assert_status 255 on 1 smpquery si 7
	assert_status 255 on 1 smpquery -t 20 nd 99
}

test_routes() {
	fat_tree
	assert_matches "$(on 1 ibroute 1)" "^0x0003 002 .*'node0002 mlx5_0'"
	assert_equal "$(on 1 ibtracert 2 7 | grep -o '"[a-z]*' | tr -d '"' | xargs)" \
		'node leaf spine leaf node node'
	assert_matches "$(on 5 sminfo)" 'sm lid 1 .* priority 15 state 3'
}

test_ibportstate() {
	fat_tree
	assert_status 0 on 1 ibportstate 1 2 disable
	assert_equal "$(port_file 2 phys_state)" '2: Polling'
	assert_matches "$(on 1 ibportstate 1 2)" '^PhysLinkState:\.+Disabled'
	assert_status 0 on 1 ibportstate 1 2 width 1
	assert_status 0 on 1 ibportstate 1 2 enable
	assert_equal "$(port_file 2 rate)" '25 Gb/sec (1X EDR)'
	assert_equal "$(port_file 2 state)" '4: ACTIVE'
	assert_status 255 on 1 ibportstate 1 2 arm
	assert_status 255 on 1 ibportstate 1 2 width 8
	assert_matches "$(on 1 saquery -p --slid 7 --dlid 3)" 'rate\.+0x8F$'
}

test_saquery() {
	fat_tree
	assert_equal "$(on 8 saquery | grep -c '^NodeRecord')" 14
	assert_equal "$(on 8 saquery -L 'node0003 mlx5_0')" 7
	assert_equal "$(on 8 saquery LR | grep -c '^LinkRecord')" 32
	assert_matches "$(on 8 saquery LR 1/3)" 'ToLID\.+4$'
	assert_equal "$(on 8 saquery PIR 4 | grep -c '^PortInfoRecord')" 5
	assert_equal "$(on 8 saquery -s | grep EndPortLid | tr -dc 0-9)" 1
	assert_equal "$(on 8 saquery -p | grep -c '^PathRecord')" $((14 * 14))
	assert_matches "$(on 8 saquery --src-to-dst 2:7)" 'dgid\.+fe80::2:c903:0:30$'
	assert_equal "$(on 8 saquery -p --slid 2 --dlid 7 --pkey 5)" ''
	assert_matches "$(on 8 saquery LFTR 1)" '^\s+3\s+2$'
	assert_contains "$(on 8 saquery -g)" ff12:401b:ffff::ffff:ffff
	softhca link node0003/mlx5_0/1 down
	assert_equal "$(on 8 saquery | grep -c '^NodeRecord')" 13
}

# opensm gives each of these answers too.
test_saquery_at_the_edges() {
	local pair=(on 8 saquery -p --slid 2 --dlid 7)

	fat_tree
	assert_status 0 on 8 saquery -p --slid 2 --dgid fe80::99
	assert_equal "$stdout" ''
	assert_status 0 on 8 saquery -p --dgid ff12::99
	assert_equal "$stdout" ''
	assert_equal "$(on 8 saquery -p --dgid ff12:401b:ffff::ffff:ffff |
		grep -c '^PathRecord')" 1
	assert_equal "$("${pair[@]}" --numb_path 0)" ''
	assert_matches "$("${pair[@]}" --pkey 0x7fff)" 'pkey\.+0x7FFF$'
	assert_status 5 "${pair[@]}" --dgid fe80::2:c903:0:40
	assert_contains "$stderr" REQ_INVALID
	assert_matches "$(on 8 saquery SMIR)" 'SM_Key\.+0x0+$'
}

test_ibping() {
	fat_tree
	on 3 ibping -S &
	wait_until prints ' 1 received' on 1 ibping -c 1 -t 100 7
	assert_contains "$(on 1 ibping -f -c 50 7)" '50 received, 0% packet loss'
}

test_paths_do_not_stall_a_large_fabric() {
	need saquery
	softhca up --topology fat-tree:11664
	assert_status 5 on 1 saquery -p --pkey 5
	assert_contains "$stderr" 0x0100
	assert_equal "$(on 1 saquery -t 500 -p --dgid fe80::2:c903:2:d900 |
		grep -c '^PathRecord')" $((11664 + 1620))
}

test_a_waiting_server_ends_with_the_fabric() {
	local job

	fat_tree
	on 3 ibping -S &
	job=$!
	wait_until prints ' 1 received' on 1 ibping -c 1 -t 100 7
	softhca down
	wait_until has_ended "$job"
}

test_deaf_port() {
	fat_tree
	softhca link node0003/mlx5_0/1 set mad-loss=1 mad-attribute=0x10
	assert_status 255 on 1 smpquery -t 20 nd 7
	assert_status 0 on 1 smpquery ni 7
}

test_fec_example() {
	local set_fec=$BUILD/examples/management/set_fec

	fat_tree
	assert_status 0 on 1 "$set_fec" 7 1 ll-rs
	assert_equal "$(sort <<<"$stdout")" $'LID 6 port 1: ll-rs\nLID 7 port 1: ll-rs'
	assert_matches "$(on 1 smpquery pie 6 1)" '^FECModeActive:\.+3$'
	softhca link node0002/mlx5_0/1 set speed=FDR
	assert_status 1 on 1 "$set_fec" 3 1 rs
	assert_contains "$stderr" 'status 0x001c'
}

test_multicast_join_and_leave() {
	fat_tree
	multicast_works
	assert_equal "$(on 1 saquery -g | grep -c MGID)" 1
	assert_contains "$(on 1 ibroute -M 1)" '0 valid mlids'
}
