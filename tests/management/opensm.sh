# shellcheck shell=bash disable=SC2154
# Stock opensm manages the fabric, and verbs traffic obeys it.
# variants: default sanitize

# shellcheck source=tests/management/common.sh
. "$ROOT/tests/management/common.sh"

routes_with() {
	managed_fat_tree -R "$@"
	logged 1 "$1 tables configured on all switches" || fail "$(<sm1/log)"
	assert_lacks "$(<sm1/log)" ERR
	assert_equal "$(on 1 iblinkinfo | grep -c Active/)" 32
	touch stop
	assert_equal "$(stream 2 7 0 18)" '1 messages intact'
}

test_minhop() {
	routes_with minhop
	assert_equal "$(on 8 saquery | grep -c '^NodeRecord')" 14
	assert_matches "$(on 8 sminfo)" 'guid 0x2c90300000010, .* state 3'
}

test_updn() {
	printf '%s\n' "$SPINE1" "$SPINE2" >roots
	routes_with updn -a roots
}

test_ftree() {
	routes_with ftree
}

test_dfsssp() {
	routes_with dfsssp -Q
}

test_ports_wait_for_an_sm() {
	fat_tree --sm none
	assert_equal "$(port_file 8 state)" '2: INIT'
	assert_contains "$(on 1 smpquery -D nd 0,1,3)" spine001
	start_opensm 1 -o -l 2
	wait "$opensm"
	assert_equal "$(port_file 8 state) $(port_file 8 lid_mask_count)" '4: ACTIVE 2'
	assert_contains "$(on 1 smpquery nd $(($(lid_of 8) + 3)))" node0008
}

test_qos_tables() {
	printf '%s\n' 'qos TRUE' 'qos_sl2vl 3,2,1,0,3,2,1,0,3,2,1,0,3,2,1,0' \
		'qos_vlarb_low 2:77,1:11' >options
	managed_fat_tree -F options
	assert_contains "$(on 1 smpquery sl2vl "$(lid_of 8)")" '| 3| 2| 1| 0| 3|'
	assert_matches "$(on 1 smpquery -D sl2vl 0,1 3)" 'in  2, out  3: \| 3\| 2\|'
	assert_matches "$(on 1 smpquery -D vlarb 0,1 3)" 'WEIGHT: \|0x4D\|0xB '
}

test_partitions() {
	cat >partitions <<-END
		Default=0x7fff : ALL=limited, SELF=full ;
		Red=0x11 : 0x0002c90300000020=full, 0x0002c90300000070=limited ;
		Blue=0x22 : 0x0002c90300000080=full ;
	END
	managed_fat_tree -P partitions
	assert_equal "$(port_file 2 pkeys/1) $(port_file 7 pkeys/1)" '0x8011 0x0011'
	assert_matches "$(on 1 smpquery -D pi 0,1 2)" '^PartEnforceInb:\.+1$'
	touch stop
	assert_status 0 stream 2 7 1 18
	assert_status 3 stream 2 8 1 8
	# Two limited members do not talk, and that goes for QP1 too.
	assert_status 3 stream 2 7 0 8
	assert_status 255 on 2 perfquery -t 20 "$(lid_of 7)"
	assert_status 0 on 1 perfquery "$(lid_of 7)"
}

test_multicast() {
	managed_fat_tree
	multicast_works
}

test_m_key() {
	local lid

	printf '%s\n' 'm_key 0x1234' 'm_key_protection_level 2' >options
	managed_fat_tree -F options
	lid=$(lid_of 8)
	assert_status 255 on 2 smpquery -t 20 nd "$lid"
	assert_matches "$(on 2 smpquery -y 0x1234 pi "$lid")" '^MkeyViolations:\.+[1-9]'
	wait_until logged 1 'num:256 .*Bad M_Key'
}

test_description_trap() {
	managed_fat_tree
	on 8 bash -c 'printf "new name" >/sys/class/infiniband/mlx5_0/node_desc'
	assert_equal "$(on 8 cat /sys/class/infiniband/mlx5_0/node_desc)" 'new name'
	wait_until logged 1 'num:144 '
	wait_until prints "^$(lid_of 8)\$" on 2 saquery -L 'new name'
}

test_handover() {
	managed_fat_tree -p 5
	echo 'sm_priority 1' >options
	start_opensm 8 -F options
	wait_until logged 8 'Entering STANDBY'
	echo 'sm_priority 9' >options
	kill -HUP "$opensm"
	wait_until logged 1 'Entering STANDBY'
	wait_until prints 'guid 0x2c90300000080, .* state 3' on 3 sminfo
	wait_until prints "^$(port_file 8 lid)\$" port_file 3 sm_lid
}

test_stands_by_for_the_builtin_sm() {
	fat_tree
	start_opensm 1
	wait_until logged 1 'Entering STANDBY'
}

test_log_stays_small_after_the_fabric_ends() {
	managed_fat_tree
	softhca down
	kill -HUP "$opensm"
	wait_until logged 1 'ERR 5404'
	sleep 0.3
	(($(grep -c 'ERR 5404' sm1/log) < 1000)) || fail "opensm floods its log"
}

# carries PORT WORDS: it has sent more than that.
carries() {
	(($(softhca counter get "$1" port_xmit_data) > $2))
}

test_spine_cable_pulled_under_traffic() {
	local job number plenty=200000 sent lid

	need jq
	managed_fat_tree
	lid=$(printf 0x%04x "$(lid_of 8)")
	number=$(on 1 ibroute -D 0,1 | awk -v lid="$lid" '$1 == lid { print $2 + 0 }')
	stream 2 8 0 19 >streamed &
	job=$!
	wait_until carries "$LEAF1/$number" $plenty
	sent=$(softhca counter get "$LEAF1/$((7 - number))" port_xmit_data)
	softhca link "$LEAF1/$number" down
	wait_until logged 1 'num:128 '
	wait_until carries "$LEAF1/$((7 - number))" $((sent + plenty))
	touch stop
	wait "$job"
	assert_matches "$(<streamed)" '^[0-9]{2,} messages intact$'

	lid=$(on 1 saquery -L leaf001)
	assert_matches "$(on 1 perfquery "$lid" "$number")" '^LinkDownedCounter:\.+1$'
	assert_equal "$(softhca reg PPCNT "$LEAF1/$number" --group 0x20 --json |
		jq .link_downed_counter)" 1
	assert_equal "$(softhca counter get "$LEAF1/$number" link_downed)" 1
}
