# shellcheck shell=bash disable=SC2154
# Topology files: what is kept, and what is refused.
# variants: default sanitize

# shellcheck source=tests/topology/common.sh
. "$ROOT/tests/topology/common.sh"

# loaded FILE: print the fabric that it gives.
loaded() {
	softhca run --private --topology "$1" softhca topology
}

test_a_dump_is_kept_whole() {
	diff <(normalised "$files/new.topo") <(loaded "$files/new.topo" | normalised)
}

test_ibnetdiscover_gives_the_file_back() {
	need ibnetdiscover
	softhca up --topology "$files/new.topo"
	softhca run ibnetdiscover >found
	diff <(normalised "$files/new.topo") <(normalised found)
	# From port 2 of an adapter.
	softhca run --host 0x2c903000000c0 ibnetdiscover >found
	diff <(normalised "$files/new.topo") <(normalised found)
}

test_hosts_come_from_descriptions() {
	softhca up --topology "$files/new.topo"
	assert_equal "$(query '[.hosts[] | [.name, .devices[].name] | join(" ")]')" \
		'["alpha mlx5_0 mlx5_3","localhost HCA-1","0x0002c903000000c0 mlx5_0","beta mlx4_0 mlx5_0","0xb8599f0300000108 mlx5_0"]'
	assert_equal "$(softhca run cat /sys/class/infiniband/mlx5_3/ports/1/rate)" \
		'100 Gb/sec (2X HDR)'
	assert_status 1 softhca run --host gamma true
	assert_contains "$stderr" "no host 'gamma': its first is alpha"
}

test_each_cabled_port_carries_traffic() {
	softhca up --topology "$files/new.topo"
	pingpong beta mlx5_0 0x2c903000000c0 mlx5_0
	assert_equal "$(query '[.hosts[3].devices[].ports[] |
		.lid, .traffic.sent_bytes > 80000]')" '[33,false,34,true]'
	pingpong beta mlx4_0 localhost HCA-1
}

test_a_second_port_knows_itself() {
	local PATH=$PATH:/usr/sbin on_beta=(softhca run --host beta --)

	need perfquery ibaddr smpquery
	softhca up --topology "$files/new.topo"
	softhca counter set beta/mlx4_0/1 symbol_error 11
	softhca counter set beta/mlx5_0/1 symbol_error 22
	assert_matches "$("${on_beta[@]}" perfquery -C mlx5_0)" '^SymbolErrorCounter:\.+22$'
	"${on_beta[@]}" perfquery -C mlx5_0 -R
	assert_equal "$(softhca counter get beta/mlx5_0/1 symbol_error)" 0
	assert_equal "$(softhca counter get beta/mlx4_0/1 symbol_error)" 11
	assert_contains "$("${on_beta[@]}" smpquery -C mlx5_0 -D nd 0,1)" spine
	assert_contains "$("${on_beta[@]}" ibaddr -C mlx5_0)" 'LID start 0x22 '
}

test_old_dumps() {
	local found

	found=$(loaded "$files/old.topo" | normalised)
	assert_contains "$found" '# "ISR9288 line board" base port 0 lid 3 lmc 0'
	assert_contains "$found" '[13] "H-0008f10300000020"[1](8f10300000021) # "MT23108 InfiniHost Mellanox Technologies" lid 5 4xSDR'
	assert_contains "$found" '[14] "H-0008f10300000030"[1](8f10300000039) # "store" lid 1 4xDDR'
	# The file gives it a LID that is taken.
	assert_contains "$found" '[15] "R-0008f10300000040"[1](8f10300000041) # "gateway" lid 2 4xSDR'
}

test_ibsim_net_files() {
	softhca up --topology "$files/hand.net"
	assert_equal "$(link_query Top '[.[] | .peer]')" \
		'[null,"0x0000000000200000/8","0x0000000000200001/8","0x0000000000100006/mlx5_0/1",null]'
	assert_contains "$(softhca link Top/1)" 'width=4x speed=QDR'
	assert_contains "$(softhca link Login/1)" 'width=1x speed=EDR'
	assert_equal "$(link_query 'right#Node/2' .guid)" '"0x0000000000100005"'
	pingpong Login mlx5_0 0x100003 mlx5_0
}

test_adapters_back_to_back() {
	printf '%s\n' 'Ca 1 "a mlx5_0"' '[1] "b mlx5_0"' \
		'Ca 1 "b mlx5_0"' '[1] "a mlx5_0"' >pair
	softhca up --topology pair
	softhca link mlx5_0/1 reset
	pingpong a mlx5_0 b mlx5_0
}

test_files_as_users_save_them() {
	local expected change

	expected=$(loaded "$files/new.topo")
	for change in 's/$/\r/' 's/\t/    /g' 's/^/  /' '/^$/d' G \
		's/^Switch/SWITCH/; s/^caguid=/CaGuid = /; s/xHDR/Xhdr/' \
		'1s/^/\xef\xbb\xbf[me@login ~]$ ibnetdiscover\nSwitch list\n/' \
		's/^/\xc2\xa0/; s/\t/\xc2\xa0/g' \
		's/^[A-Za-z]\+/\x1b[01;31m\x1b[K&\x1b[m/' \
		'/guid=0xb8599f03000000a1/d'; do
		assert_equal "$(loaded <(sed "$change" "$files/new.topo"))" "$expected"
	done
}

test_descriptions_do_not_steer_the_terminal() {
	printf '%s\n' $'Switch 2 "s" # "a\e[2J\xc2\x9b2J\xc2\xb5"' '[1] "h"[1]' '[2] "i"[1]' '' \
		'Hca 1 "h" # "h mlx5_0"' '[1] "s"[1]' '' 'Hca 1 "i" # "i mlx5_0"' '[1] "s"[2]' >names.net
	softhca up --topology names.net
	assert_contains "$(softhca topology)" '"a [2J  2Jµ"'
	assert_contains "$(softhca route h/mlx5_0/1 i/mlx5_0/1)" '"a [2J  2Jµ"'
}

test_a_misspelt_setting_is_pointed_out() {
	assert_status 0 loaded <(sed '1s/.*/sped = 4/' "$files/new.topo")
	assert_contains "$stderr" ":1: 'sped' is not a setting"
}

# refused SED_SCRIPT MESSAGE
refused() {
	sed "$1" "$files/new.topo" >bad
	assert_status 1 softhca up --topology bad
	assert_contains "$stderr" "$2"
	assert_equal "$(ls -A "$SOFTHCA_RUNTIME_DIR")" ''
}

test_bad_files_are_refused_with_line_and_cause() {
	refused 35d 'bad:10: this cable has one end: "H-b8599f03000000a0" lists no port 1'
	refused 30,35d 'bad:10: this cable has one end: "H-b8599f03000000a0" is not defined'
	refused 10p 'bad:11: port 1 of "S-b8599f0300000100" is used twice: see line 10'
	refused '11s/a1"/a0"/' 'bad:11: port 1 of "H-b8599f03000000a0" is used twice: line 35'
	refused '40s/a1/a0/' 'bad:41: the GUID 0xb8599f03000000a0 is repeated: see bad:34'
	refused '42s/a1)/a0)/' 'bad:42: the port GUID 0xb8599f03000000a0 is repeated'
	refused '41s/a1"/a0"/' 'bad:41: the name H-b8599f03000000a0 is repeated'
	refused '17s/41/42/' 'bad:17: "S-b8599f0300000100" has no port 42'
	refused '10s/"\[1\]/"[2]/' 'bad:10: "H-b8599f03000000a0" has no port 2'
	refused '15s/21/20/' 'bad:15: this cable has both ends in one port'
	refused '10s/NDR/XDR/' "bad:10: '4xXDR' is not"
	refused '10s/4x/3x/' "bad:10: '3xNDR' is not"
	refused '9s/41/255/' 'bad:9: a node needs its number of ports, from 1 to 254'
	refused '9s/"/\xe2\x80\x9c/g' 'bad:9: a node needs a name in straight double quotes'
	refused 9d "bad:9: this port's line does not follow"
	refused '10s/"//g' "bad:10: a port's line reads"
	refused '8s/0xb/0xq/' 'bad:8: switchguid needs a number'
	refused '42s/lid 24/lid 25/' 'bad:42: LID 25 with LMC 2'
	refused '1s/.*/do Unlink "x"/' "bad:1: a file cannot run ibsim's Unlink"
	refused '1s/.*/include "bad"/' 'bad:1: includes are nested more than 8 deep'
	refused '1s/.*/include "none"/' "bad:1: cannot include 'none'"
	refused '1s/^/\x00/' 'bad is not plain text'
	refused '9!d' 'bad has no adapter'
	refused d 'bad has no line such as'
	assert_status 1 softhca up --topology missing
	assert_contains "$stderr" "cannot open 'missing'"
}

test_limits() {
	seq -f 'Switch 1 "%g"' 8193 >large
	assert_status 1 softhca up --topology large
	assert_contains "$stderr" 'large:8193: a fabric has at most 8192 switches'
	seq -f 'Ca 1 "%g"' 49152 >large
	assert_status 1 softhca up --topology large
	assert_contains "$stderr" 'large:49152: a fabric has at most 49151 nodes'
}

test_includes_cannot_multiply() {
	local level

	: >level8
	for level in {0..7}; do
		printf "include \"level$((level + 1))\"\n%.0s" {1..100} >"level$level"
	done
	assert_status 1 softhca up --topology level0
	assert_matches "$stderr" 'level7:[0-9]+: a topology has at most 65536 includes'
	printf '#%1000000s\n' '' >level8
	assert_status 1 softhca up --topology level0
	assert_matches "$stderr" 'level7:[0-9]+: a topology includes at most 256 MiB'
}

# Routing farther than a packet can go would take time in the cube of a chain.
test_a_long_chain_is_routed_as_far_as_packets_go() {
	local i

	need ibroute
	{
		printf 'Ca 1 "s0"\n[1] "s1"[2]\n'
		for i in {1..99}; do
			printf 'Switch 2 "s%d"\n[1] "s%d"[2]\n[2] "s%d"[1]\n' \
				"$i" $((i + 1)) $((i - 1))
		done
		printf 'Switch 2 "s100"\n[2] "s99"[1]\n'
	} >chain
	softhca up --topology chain >/dev/null
	assert_contains "$(softhca run -- ibroute -n 1)" '66 valid lids'
	assert_contains "$(softhca run -- smpquery nd 64)" s63
}
