# shellcheck shell=bash disable=SC2154,SC2016
# Fat trees and tori, the options that choose a fabric, and its routes.
# variants: default sanitize

# shellcheck source=tests/topology/common.sh
. "$ROOT/tests/topology/common.sh"

# size_of TOPOLOGY [OPTION...]
size_of() {
	softhca run --private --topology "$@" softhca status | sed -n 2p
}

test_shapes() {
	assert_contains "$(size_of fat-tree:1)" 'hosts: 1, switches: 3, links: 3 (3 ACTIVE)'
	assert_contains "$(size_of fat-tree:648)" 'switches: 54, links: 1296 (1296 ACTIVE)'
	assert_contains "$(size_of fat-tree:649)" 'switches: 240, links: 1986 (1986 ACTIVE)'
	assert_contains "$(size_of fat-tree:2000)" 'switches: 500, links: 6000 (6000 ACTIVE)'
	assert_contains "$(size_of torus:4x3x1)" 'hosts: 12, switches: 12, links: 36 (36 ACTIVE)'
	assert_contains "$(size_of torus:2x2x2 --adapters 3)" 'hosts: 8, switches: 8, links: 48 '
}

test_wrong_options() {
	local name

	for name in fat-tree: fat-tree:0 fat-tree:-4 fat-tree:4x torus:4x4 torus:1x0x1 \
		fat-tree:46000 fat-tree:99999999999999999999 torus:21x21x21 torus:124x1x1; do
		assert_status 2 softhca up --topology "$name"
		assert_contains "$stderr" "$name"
	done
	assert_status 2 softhca up --topology fat-tree:4 --adapters 17
	assert_status 2 softhca up --adapters 2
	assert_contains "$stderr" 'goes with --topology'
	assert_status 2 softhca up --sm opensm
	assert_contains "$stderr" 'builtin or none'
}

test_a_running_fabric_must_match() {
	softhca up --topology fat-tree:8 --adapters 2
	softhca run --topology fat-tree:8 --adapters 2 --sm builtin true
	assert_equal "$(softhca run --host node0008 softhca run \
		cat /sys/class/infiniband/mlx5_1/node_desc)" 'node0008 mlx5_1'
	assert_status 1 softhca run --topology fat-tree:8 true
	assert_contains "$stderr" 'running with --topology fat-tree:8 --adapters 2'
	assert_status 1 softhca up --sm none
	assert_contains "$stderr" 'running with --sm builtin'

	cp "$files/new.topo" copy
	softhca up --fabric lab --topology "$files/new.topo"
	softhca up --fabric lab --topology copy
	sed -i s/beta/gamma/ copy
	assert_status 1 softhca up --fabric lab --topology copy
	assert_contains "$stderr" 'another --topology'
}

test_a_lingering_fabric_makes_way() {
	softhca run true
	assert_contains "$(softhca run --topology torus:3x1x1 softhca status)" 'hosts: 3'
	assert_status 1 softhca run softhca run --topology torus:5x1x1 true
}

test_foreground_reads_a_pipe() {
	softhca up --foreground --sm none --topology <(cat "$files/new.topo") >log &
	wait_until grep -q 'is up' log
	assert_equal "$(query '[.sm, ([.hosts[].devices[].ports[] |
		[.state, .lid]] | unique)]')" '["none",[["INIT",0]]]'
	assert_status 1 softhca route mlx5_0/1 beta/mlx4_0/1
	softhca down
	wait $!
}

test_default_fabric_without_sm() {
	softhca up --sm none
	softhca run --host b true
	assert_equal "$(query '[.hosts[1].devices[].ports[] | .state, .lid]')" \
		'["INIT",0,"ACTIVE",0]'
}

test_status_of_a_large_fabric_is_short() {
	softhca up --topology fat-tree:700
	softhca link leaf002 down
	capture softhca status
	assert_contains "$stdout" 'down: node0009/mlx5_0/1 to 0x0002c90400000020/1'
	assert_contains "$stdout" 'and 6 more'
	assert_contains "$stdout" 'and 699 idle hosts'
	assert_equal "$(softhca status --all | grep -c '^node')" 700
	assert_equal "$(query '.hosts | length')" 700
}

# The 64 hosts of the last pod are reached through all 64 cores.
test_routes_spread_over_a_fat_tree() {
	local host

	softhca up --topology fat-tree:1024
	for host in {0961..1024}; do
		softhca route mlx5_0/1 "node$host/mlx5_0/1"
	done >routes
	assert_equal "$(wc -l <routes)" $((64 * 6))
	assert_equal "$(grep -o 'core[0-9]*' routes | sort -u | wc -l)" 64
}

# More switches than the router takes at once.
test_routes_in_a_torus_are_shortest() {
	local i x y z

	softhca up --topology torus:6x5x4
	for ((i = 1; i < 120; i += 3)); do
		x=$((i % 6)) y=$((i / 6 % 5)) z=$((i / 30))
		assert_equal "$(softhca route "$(printf node%04d $((i + 1)))/mlx5_0/1" \
			mlx5_0/1 | wc -l)" $((2 + (x > 3 ? 6 - x : x) +
			(y > 2 ? 5 - y : y) + (z > 2 ? 4 - z : z)))
	done
}

packets_sent() {
	softhca counter get --json mlx5_0/1 | jq .port_xmit_packets
}

# has_sent COUNT
has_sent() {
	(($(packets_sent) >= $1))
}

# survives_a_pulled_cable TOPOLOGY HOST: each end stops at its first error.
survives_a_pulled_cable() {
	need ibv_rc_pingpong
	local program=(ibv_rc_pingpong -n 1000000000 -p "$(free_port)") cable ends

	softhca up --topology "$1"
	softhca run --host "$2" "${program[@]}" &
	ends=("$!")
	wait_until is_listening "${program[-1]}"
	softhca run "${program[@]}" 127.0.0.1 &
	ends+=("$!")
	wait_until has_sent 100
	cable=$(softhca route mlx5_0/1 "$2/mlx5_0/1" | awk 'NR == 2 { print $1 }')
	softhca link "$cable" down
	wait_until has_sent $(($(packets_sent) + 1000))
	kill "${ends[@]}"
	assert_lacks "$(softhca route mlx5_0/1 "$2/mlx5_0/1")" "$cable "
}

test_traffic_in_a_fat_tree_survives_a_pulled_cable() {
	survives_a_pulled_cable fat-tree:700 node0700
}

test_traffic_in_a_torus_survives_a_pulled_cable() {
	survives_a_pulled_cable torus:4x3x2 node0002
}
