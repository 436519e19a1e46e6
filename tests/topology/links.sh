# shellcheck shell=bash disable=SC2154
# `softhca link`.
# variants: default sanitize

# shellcheck source=tests/topology/common.sh
. "$ROOT/tests/topology/common.sh"

# In fat-tree:8, leaf001/3 is cabled to spine001/1.
both_ends() {
	echo "$(link_query leaf001/3 "$1") $(link_query spine001/1 "$1")"
}

link_downed() {
	softhca counter get --json "$1" | jq .link_downed
}

test_down_and_up() {
	softhca up --topology fat-tree:8
	softhca link leaf001/3 down
	softhca link leaf001/3 down
	assert_equal "$(both_ends '[.state, .physical_state]')" \
		'["DOWN","Disabled"] ["DOWN","Polling"]'
	softhca link spine001/1 up
	assert_equal "$(both_ends .state)" '"ACTIVE" "ACTIVE"'
	assert_equal "$(link_downed leaf001/3) $(link_downed spine001/1)" '1 1'
}

test_a_host_keeps_its_lid_while_cut_off() {
	softhca up
	softhca run --host b softhca link mlx5_0/1 down
	softhca run --host b softhca link mlx5_1/1 down
	softhca run --host c true
	assert_status 1 softhca route mlx5_0/1 b/mlx5_0/1
	assert_matches "$stderr" 'there is no route: .*/mlx5_0/1 is DOWN'
	assert_status 1 softhca route mlx5_1/1 b/mlx5_0/1
	assert_contains "$stderr" 'one end is InfiniBand, and the other Ethernet'
	softhca link b/mlx5_0 up
	softhca link b/mlx5_1/1 up
	assert_equal "$(query '[.hosts[1].devices[].ports[] | .state, .lid]')" \
		'["ACTIVE",3,"ACTIVE",0]'
	softhca route 2 3
}

test_speed_width_and_fec() {
	local mode='[.state, .lanes, .speed, .fec]'

	softhca up --topology fat-tree:8
	assert_equal "$(link_query leaf001/3 "$mode")" '["ACTIVE",4,"EDR","rs"]'
	softhca link leaf001/3 set fec=firecode width=1x
	assert_equal "$(both_ends "$mode")" \
		'["ACTIVE",1,"EDR","firecode"] ["ACTIVE",1,"EDR","firecode"]'
	softhca link leaf001/3 set speed=ndr fec=ll-rs
	assert_equal "$(link_query spine001/1 "$mode")" '["ACTIVE",1,"NDR","ll-rs"]'
	assert_status 1 softhca link leaf001/3 set width=4x fec=none
	assert_contains "$stderr" 'not supported'
	assert_equal "$(link_query spine001/1 "$mode")" '["ACTIVE",1,"NDR","ll-rs"]'
	softhca link leaf001/3 set speed=QDR width=12x fec=auto
	softhca link leaf001/3 set speed=QDR
	assert_equal "$(link_query spine001/1 "$mode")" '["ACTIVE",12,"QDR","none"]'
	assert_equal "$(link_downed spine001/1)" 3
}

has_symbol_errors() {
	softhca counter get --json "$1" | jq -e '.symbol_error > 0' >/dev/null
}

test_noise_reaches_both_ends_without_a_training() {
	softhca up --topology fat-tree:8
	softhca link leaf001/3 set fec=none
	softhca link leaf001/3 set ber=1e-6
	assert_equal "$(both_ends '.ber == 1e-6') $(link_downed leaf001/3)" 'true true 1'
	assert_contains "$(softhca status)" 'noisy: 0x0002c90400000010/3'
	wait_until has_symbol_errors spine001/1
}

test_cables_move() {
	softhca up --topology fat-tree:8
	pingpong node0001 mlx5_0 node0008 mlx5_0
	local received

	received=$(query '.hosts[0].devices[0].ports[0].traffic.received_bytes')
	assert_status 1 softhca link mlx5_0/1 plug leaf004/2
	assert_contains "$stderr" 'unplug that first'
	softhca link mlx5_0/1 unplug
	softhca link node0008/mlx5_0/1 unplug
	softhca link mlx5_0/1 plug leaf004/2
	assert_equal "$(query '.hosts[0].devices[0].ports[0].traffic.received_bytes')" \
		"$received"
	assert_equal "$(softhca route mlx5_0/1 node0007/mlx5_0/1 | wc -l)" 2
	assert_status 1 softhca link node0008/mlx5_0/1 plug
	assert_contains "$stderr" 'the other end has a cable'

	softhca link spine001 unplug
	assert_equal "$(query .links.count)" 11
	softhca link spine001 plug
	assert_equal "$(query '[.links.count, .links.active]')" '[15,15]'
}

test_a_new_host_avoids_a_port_in_use() {
	softhca up
	softhca link mlx5_0/1 unplug
	assert_status 1 softhca link mlx5_0/1 plug 'softhca Ethernet switch/9'
	assert_contains "$stderr" 'one end is InfiniBand'
	softhca link mlx5_0/1 plug 'softhca InfiniBand switch/2'
	pingpong node0 mlx5_0 b mlx5_0
}

test_addresses() {
	softhca up --topology fat-tree:8
	softhca link node0008/mlx5_0/1 set lid=0x100 lmc=1 guid=0xabc
	assert_contains "$(softhca route mlx5_0/1 257)" '-> node0008/mlx5_0/1'
	assert_equal "$(softhca run --host node0008 \
		cat /sys/class/infiniband/mlx5_0/ports/1/gids/0)" \
		fe80:0000:0000:0000:0000:0000:0000:0abc
	softhca link spine002 set guid=0xdef
	assert_contains "$(softhca topology)" 'switchguid=0xdef(def)'
	assert_status 1 softhca link mlx5_0/1 set lid=3 lmc=1
	assert_contains "$stderr" 'a multiple of'
}

test_a_node_stops_answering() {
	need smpquery
	local ask=(softhca run smpquery -t 50 -D)

	softhca up --topology fat-tree:8
	softhca link spine001 set mad-loss=1 mad-attribute=0x10
	assert_status 0 "${ask[@]}" nodeinfo 0,1,3
	assert_status 255 "${ask[@]}" nodedesc 0,1,3
	softhca link spine001 set mad-loss=1
	assert_status 255 "${ask[@]}" nodeinfo 0,1,3
	softhca link spine001 set mad-loss=0
	assert_contains "$("${ask[@]}" nodedesc 0,1,3)" spine001
}

all_links_are_active() {
	[[ $(query '.links.count == .links.active') == true ]]
}

# ASan checks the buffer of a write() once it has returned, and by then another
# thread of opensm may have taken the reply and freed it.
# variants: default
test_link_waits_for_a_stock_sm() {
	local PATH=$PATH:/usr/sbin

	need opensm
	softhca up --sm none --topology fat-tree:8
	OSM_TMP_DIR=$PWD OSM_CACHE_DIR=$PWD softhca run opensm -f "$PWD/log" &
	wait_until all_links_are_active
	softhca link leaf001/3 set speed=FDR
	assert_equal "$(both_ends '[.state, .speed]')" \
		'["ACTIVE","FDR"] ["ACTIVE","FDR"]'
	# By now opensm has enabled all that the ports support.
	softhca link leaf001/3 reset
	assert_equal "$(link_query leaf001/3 '[.state, .speed]')" '["ACTIVE","FDR"]'
}

test_wrong_words() {
	local words

	for words in '' 'a/1 sideways' 'a/1 up now' 'a/1 set' 'a/1 set speed' \
		'a/1 set speed=XDR' 'a/1 set width=3x' 'a/1 set fec=on' \
		'a/1 set ber=1' 'a/1 set ber=nan' 'a/1 set ber=' 'a/1 set lid=49152' \
		'a/1 set guid=0' 'a/1 set mad-loss=50'; do
		# shellcheck disable=SC2086 # They are several words.
		assert_status 2 softhca link $words
	done
	softhca up --topology "$files/new.topo"
	assert_status 1 softhca link spine/30 down
	assert_contains "$stderr" 'it has no cable'
	assert_status 1 softhca link spine/37 down
	assert_contains "$stderr" 'choose from 0 to 36'
	assert_status 1 softhca link 'localhost HCA-1/1' down
	assert_contains "$stderr" '2 nodes are called'
	assert_status 1 softhca link beta/mlx5_9/1 down
	assert_contains "$stderr" 'choose from mlx4_0, mlx5_0'
}
