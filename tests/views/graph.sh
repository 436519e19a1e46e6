# shellcheck shell=bash disable=SC2154
# `softhca graph`, judged by the SVG that Graphviz makes of it.
# variants: default sanitize

# shellcheck source=scripts/pair.sh
. "$ROOT/scripts/pair.sh"

readonly BUSIEST='#08306b' RED='#d7191c' ROUTE='#ff9f1c'

# draw [OPTION]...: set `cables` to a line for each: its tooltip and colours.
# Graphviz leaks, and must not be sanitized.
draw() {
	need dot python3
	assert_status 0 env -u LD_PRELOAD softhca graph -w picture.svg "$@"
	cables=$(env -u LD_PRELOAD python3 "$ROOT/tests/views/cables.py" picture.svg)
}

# send FROM TO MESSAGES: of 4 KiB, each way.
send() {
	local command=(ibv_rc_pingpong -d mlx5_0 -n "$3")

	run_pair log softhca run --host "$1" -- "${command[@]}" ::: \
		softhca run --host "$2" -- "${command[@]}"
}

count() {
	grep -c -e "$1" <<<"$cables" || true
}

test_load_errors_and_state() {
	softhca up --topology fat-tree:8
	send node0001 node0008 100
	send node0003 node0004 10
	softhca counter set leaf003/3 symbol_error 112
	softhca link node0005/mlx5_0/1 down
	softhca link node0006/mlx5_0/1 unplug
	draw
	assert_equal "$(count .)" 16
	assert_matches "$cables" "^leaf001/1 to node0001/mlx5_0/1: 4[0-9]{2} kB there, 4[0-9]{2} kB back; ACTIVE .*$BUSIEST"
	assert_matches "$cables" 'node0003/mlx5_0/1: 4[0-9].[0-9] kB .*#8fc1e3'
	assert_matches "$cables" "leaf003/3: .*; 112 errors, mostly symbol_error .*$RED"
	assert_equal "$(count "$RED")" 1
	assert_matches "$cables" 'node0005/mlx5_0/1: .*; DOWN '
	assert_matches "$cables" 'node0006/mlx5_0/1: .*; unplugged '

	softhca link leaf001/4 set ber=1e-6 fec=none
	draw --interval 0.05
	assert_equal "$(count ' 0 b/s there, 0 b/s back')" 16
	assert_matches "$cables" "leaf001/4: .*$RED"
	assert_equal "$(count "$RED")" 1
}

# variants: default
test_an_interval_blames_what_rose() {
	local discards=0 watcher

	softhca up
	softhca counter set mlx5_0/1 symbol_error 1000000
	softhca graph --interval 1 -w picture.dot &
	watcher=$!
	until has_ended "$watcher"; do
		softhca counter set mlx5_0/1 port_xmit_discards $((++discards))
		sleep 0.02
	done
	wait "$watcher"
	assert_lacks "$(<picture.dot)" symbol_error
	assert_matches "$(<picture.dot)" 'node0/mlx5_0/1: [0-9]{1,3} error.* port_xmit_discards'
}

test_route_in_a_large_fabric() {
	local ends=(node0001/mlx5_0/1 node0600/mlx5_0/1) width height

	softhca up --topology fat-tree:648
	draw --route "${ends[0]},${ends[1]}"
	assert_equal "$(count .)" 1296
	assert_equal "$(count "$ROUTE")" 4
	cables=$(grep -e "$ROUTE" <<<"$cables")
	assert_contains "$cables" "to ${ends[0]}:"
	assert_contains "$cables" "to ${ends[1]}:"
	assert_contains "$cables" "$(softhca route "${ends[@]}" | grep -o -m 1 'spine[0-9]*')/"
	# At its own size, where names can be read, it fits on one screen.
	read -r width height < <(sed -En 's/^<svg width="([0-9]+)pt" height="([0-9]+)pt".*/\1 \2/p' picture.svg)
	((width <= 1600 && height <= 1200)) || fail "it is $width by $height"

	softhca link "${ends[1]}" down
	draw --route "${ends[0]},${ends[1]}"
	assert_contains "$stderr" 'there is no route'
	assert_contains "$(<picture.svg)" "lost on the way to ${ends[1]}"
}

test_every_shape_has_all_its_cables() {
	local shape

	for shape in torus:3x3x2 torus:1x1x1 fat-tree:700 "$ROOT"/tests/topology/files/{new.topo,hand.net}; do
		softhca up --topology "$shape"
		draw
		assert_equal "$stderr" ''
		assert_equal "$(count .)" "$(softhca status --json | jq .links.count)"
		softhca down
	done
	softhca up
	draw
	assert_matches "$cables" '^softhca Ethernet switch/1 to node0/mlx5_1/1: '
}

# check_uncabled HOSTS: beside one host that has a cable.
check_uncabled() {
	{
		printf '%s\n' 'Switch 2 "s"' '[1] "h"[1]' '' 'Hca 1 "h" # "wired mlx5_0"' '[1] "s"[1]'
		seq "$1" | sed 's/.*/\nHca 1 "l&" # "lone& mlx5_0"/'
	} >lone.net
	softhca up --topology lone.net
	draw
	assert_equal "$stderr" ''
	assert_contains "$(<picture.svg)" '>no cable<'
	assert_equal "$(grep -c '>lone[0-9]*<' picture.svg)" "$1"
	assert_equal "$(grep -c '>wired<' picture.svg)" 1
	softhca down
}

test_hosts_without_a_cable() {
	check_uncabled 1
	check_uncabled 45
	softhca up
	assert_lacks "$(softhca graph --format dot)" 'no cable'
}

# check_names HOSTS: on a switch whose name is markup.
check_names() {
	local name="<b>\\N&amp;]é\\" host

	{
		printf '%s\n' $'Switch 4 "b" # "bad \xff byte"' '[1] "a"[30]' '[2] "c"[1]' '[3] "d"[1]' '' \
			'Switch 4 "c" # "twin"' '[1] "b"[2]' '' 'Switch 4 "d" # "twin"' '[1] "b"[3]' '' \
			"Switch 30 \"a\" # \"$name\"" '[30] "b"[1]'
		for host in $(seq "$1"); do
			echo "[$host] \"h$host\"[1]"
		done
		for host in $(seq "$1"); do
			printf '\nHca 1 "h%d"\n[1] "a"[%d]\n' "$host" "$host"
		done
	} >names.net
	softhca up --topology names.net
	draw
	assert_equal "$stderr" ''
	assert_contains "$cables" "bad ? byte/1 to $name/30: "
	assert_contains "$cables" "$name/1 to 0x"
	assert_matches "$cables" '^0x[0-9a-f]{16}/1 to bad . byte/2: '
	assert_contains "$(<picture.svg)" '>&lt;b&gt;\N&amp;amp;]é\<'
}

test_names_stay_text_on_lines() { check_names 1; }
test_names_stay_text_in_cells() { check_names 20; }

test_formats_and_wrong_options() {
	assert_status 2 softhca graph --format png
	assert_contains "$stderr" "svg or dot, not 'png'"
	assert_status 2 softhca graph -w picture.png
	assert_contains "$stderr" '.svg, .dot or .gv'
	assert_status 2 softhca graph --route mlx5_0/1
	assert_contains "$stderr" FROM,TO
	softhca up
	assert_status 1 softhca graph --route mlx5_0/1,mlx5_7/1
	assert_contains "$stderr" "'mlx5_7': choose from mlx5_0, mlx5_1"
	assert_status 1 softhca graph -w missing/picture.svg
	assert_contains "$stderr" 'missing/picture.svg: No such file'
	assert_status 1 env PATH=/nowhere "$SOFTHCA" graph
	assert_contains "$stderr" 'Install graphviz, or give --format dot'
	env PATH=/nowhere "$SOFTHCA" graph -w picture.dot
	assert_equal "$(<picture.dot)" "$(softhca graph --format dot)"
	assert_matches "$(<picture.dot)" '^graph fabric \{'
}

test_a_failure_leaves_the_file_alone() {
	local path

	softhca up
	mkdir broken
	printf '#!/bin/sh\necho "<svg"\nexit 1\n' >broken/dot
	chmod +x broken/dot
	seq 100000 | tee old.svg >before
	for path in /nowhere "$PWD/broken"; do
		assert_status 1 env PATH="$path" "$SOFTHCA" graph -w old.svg
		cmp before old.svg
		assert_status 1 env PATH="$path" "$SOFTHCA" graph -w new.svg
		[[ ! -e new.svg ]]
	done
	assert_status 1 softhca graph --format dot -w /dev/full
	assert_contains "$stderr" 'cannot write /dev/full: No space'
	ln -s old.svg link.dot
	softhca graph -w link.dot
	assert_equal "$(<old.svg)" "$(softhca graph --format dot)"
}

# variants: default
test_too_large_for_svg() {
	softhca up --sm none --topology fat-tree:14000
	assert_status 1 softhca graph -w picture.svg
	assert_contains "$stderr" 'stops at 40000: give --format dot'
	[[ ! -e picture.svg ]]
}
