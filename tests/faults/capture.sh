# shellcheck shell=bash disable=SC2154
# `softhca capture` and `run --capture`.
# variants: default sanitize

# shellcheck source=tests/faults/common.sh
. "$ROOT/tests/faults/common.sh"
# shellcheck source=scripts/pair.sh
. "$ROOT/scripts/pair.sh"

# record FILE PROGRAM:CASE: capture a case of the verbs suite.
record() {
	need tshark python3
	softhca run --private --capture "$1" -- "$BUILD/tests/${2%:*}" "${2#*:}"
}

squeeze() {
	awk '{ $1 = $1; print }'
}

# Every operation, with all that recovery adds, across the wrap of the PSN.
test_a_faulty_mix_is_decoded() {
	local opcodes opcode corrupted

	record mix.pcapng verbs/test_loss:random_mix.all.ib
	fields mix.pcapng frame infiniband.bth.opcode frame.packet_flags_crc_error \
		infiniband.lrh.pktlen >packets
	corrupted=$(awk 'NF == 3' packets | wc -l)
	((corrupted))
	assert_sound mix.pcapng "$corrupted"
	opcodes=$(cut -d ' ' -f 1 packets | sort -u)
	for opcode in {0..20}; do
		assert_matches "$opcodes" "^$opcode\$"
	done
	# The MTU, and an LRH, BTH, RETH, immediate and ICRC at the most.
	assert_equal "$(awk '$NF * 4 > 1024 + 44' packets)" ''
}

# The third of eight packets is corrupted. Lines are opcode, PSN and syndrome.
test_recovery_is_seen_as_on_a_wire() {
	local first

	record one.pcapng faults/test_packets:one_packet.corrupt.ib
	fields one.pcapng frame infiniband.bth.opcode infiniband.bth.psn \
		infiniband.aeth.syndrome >packets
	read -r _ first _ <packets
	awk -v first="$first" '{ $2 = ($2 - first + 2^24) % 2^24; print }' \
		packets >relative
	assert_equal "$(grep -v '^17' relative | paste -s -d ,)" \
		"0 0,$(printf '1 %d,' {1..6})2 7,$(printf '1 %d,' {2..6})2 7"
	assert_equal "$(tail -n 8 relative | sed -n '1p;$p' | paste -s -d ,)" \
		'17 2 96,17 7 31'
}

# transfer PROGRAM OPTION...: five messages between two hosts.
transfer() {
	local command=("$@" -n 5)

	run_pair log softhca run --host server -- "${command[@]}" ::: \
		softhca run --host client -- "${command[@]}"
}

# variants: default
test_every_kind_of_header() {
	local gid

	need tshark python3 ib_send_bw ibv_rc_pingpong
	softhca up >/dev/null
	start_capture all.pcapng
	transfer ibv_rc_pingpong -d mlx5_0 -g 0 -s 1501 -l 3
	for gid in 0 1; do
		transfer ibv_rc_pingpong -d mlx5_1 -g "$gid" -s 1501
	done
	transfer ib_send_bw -F -d mlx5_1 -x 3 -s 1501 -m 1024 --tclass 32
	transfer ibv_uc_pingpong -d mlx5_0 -s 101
	transfer ibv_ud_pingpong -d mlx5_0 -s 101 -l 5
	transfer ibv_ud_pingpong -d mlx5_1 -g 3 -s 101
	stop_capture
	assert_contains "$(<all.pcapng.err)" '135 packets captured, 0 dropped'
	assert_sound all.pcapng
	assert_equal "$(fields all.pcapng 'infiniband.bth.opcode in {0, 36, 100}' \
		infiniband.bth.opcode frame.protocols infiniband.lrh.sl \
		infiniband.grh.hoplmt ip.dsfield | sed 's/:data//' | uniq -c | squeeze)" "\
10 0 erf:infiniband 3 1
10 0 eth:ethertype:infiniband 1
10 0 eth:ethertype:ipv6:udp:infiniband
5 0 eth:ethertype:ip:udp:infiniband 0x20
10 36 erf:infiniband 0
10 100 erf:infiniband 5
10 100 eth:ethertype:ip:udp:infiniband 0x00"
}

test_mads_of_every_class() {
	local classes

	need tshark python3 ibnetdiscover rping
	# shellcheck disable=SC2016 # The inner shell expands it.
	softhca run --private --capture mads.pcapng -- sh -ec '
		ibnetdiscover; saquery; perfquery; smpquery portinfo 1 1
		for address in node0 node0-ib0; do
			rping -c -a $address -C 1 || true
		done' >/dev/null
	assert_sound mads.pcapng
	classes=$(fields mads.pcapng frame infiniband.mad.mgmtclass \
		infiniband.lrh.vl udp.dstport | sort -u | squeeze | paste -s -d ,)
	assert_equal "$classes" \
		'0x01 0x0f,0x03 0x00,0x04 0x00,0x07 4791,0x07 0x00,0x81 0x0f'
}

# XRC's opcodes start at 160, and 177 is its acknowledgement.
# variants: default
test_xrc_has_its_own_opcodes() {
	record xrc.pcapng verbs/test_xrc:a_file_names_a_domain.rc.ib
	assert_equal "$(fields xrc.pcapng frame infiniband.bth.opcode | sort -u | xargs)" \
		'160 161 162 177'
}

test_multicast_is_shown_once() {
	record multicast.pcapng verbs/test_datagram:multicast_reaches_processes_and_hosts.ud.ib
	assert_sound multicast.pcapng
	fields multicast.pcapng 'infiniband.bth.destqp == 0xffffff' \
		infiniband.deth.srcqp infiniband.bth.psn >packets
	[[ -s packets ]]
	assert_equal "$(sort packets | uniq -d)" ''
}

# The client's port has sent what the server's port never gets.
# variants: default
test_a_port_sees_only_its_own() {
	local host port recorders=() counts=()

	need ib_write_bw
	softhca up >/dev/null
	for host in client server other; do
		softhca run --host "$host" -- true
		start_capture "$host" --port "$host/mlx5_0/1"
		recorders+=("$recorder")
	done
	softhca fault add drop --count 2
	transfer ib_write_bw -F -d mlx5_0 -c UC -s 8
	# The fabric's end is theirs.
	softhca down
	wait "${recorders[@]}"
	for port in client server other; do
		counts+=("$(awk '/captured/ { print $2 }' "$port.err")")
	done
	assert_equal "${counts[*]}" '5 3 0'
}

test_it_streams_to_a_pipe() {
	need tshark smpquery
	softhca up >/dev/null
	softhca capture -w - 2>err > >(fields - frame infiniband.mad.method >methods) &
	recorder=$!
	wait_until grep -qs capturing err
	softhca run -- smpquery -D nodeinfo 0,1 >/dev/null
	stop_capture
	wait_until grep -qs 0x81 methods
	assert_equal "$(xargs <methods)" '0x01 0x81'
}

# Each of 5000 messages is one packet, and a lane holds about a fifth of them.
# variants: default
test_a_stopped_reader_counts_what_it_misses() {
	local command=(ib_write_bw -d mlx5_0 -F -c UC -s 4096 -n 5000)
	local captured dropped

	need ib_write_bw
	softhca up >/dev/null
	start_capture stopped
	kill -STOP "$recorder"
	run_pair log softhca run --host server -- "${command[@]}" ::: \
		softhca run -- "${command[@]}"
	kill -CONT "$recorder"
	stop_capture
	read -r _ captured _ _ dropped _ < <(grep captured stopped.err)
	((captured && dropped))
	assert_equal $((captured + dropped)) 5000
}

test_run_keeps_the_commands_status() {
	assert_status 7 softhca run --capture empty.pcapng -- sh -c 'echo hi; exit 7'
	assert_equal "$stdout$stderr" hi
	assert_status 0 softhca replay empty.pcapng
	assert_status 1 softhca run --capture /dev/full -- true
	assert_contains "$stderr" 'cannot write /dev/full: No space'
	assert_status 1 softhca run --capture missing/file -- touch started
	assert_contains "$stderr" 'cannot write missing/file'
	[[ ! -e started ]]
	assert_status 2 softhca run --capture - -- true
	assert_status 2 softhca capture
	assert_contains "$stderr" 'needs -w FILE'
}

test_what_cannot_start_leaves_the_file_alone() {
	local file recorders=()

	softhca up >/dev/null
	seq 10000 | tee old >before
	printf '#!/nowhere/sh\n' >script
	chmod +x script
	for file in old new; do
		assert_status 127 softhca run --capture "$file" -- ./missing
		assert_status 127 softhca run --check --capture "$file" -- ./script
	done
	assert_status 127 softhca run --log old -- ./missing
	for file in {1..8}; do
		start_capture "$file"
		recorders+=("$recorder")
	done
	for file in old new; do
		assert_status 1 softhca capture -w "$file"
		assert_contains "$stderr" 'captures at the most'
		assert_status 1 softhca run --capture "$file" -- true
	done
	cmp before old
	[[ ! -e new ]]
	softhca down
	wait "${recorders[@]}"
	softhca run --capture old -- true
	softhca run --capture new -- true
	assert_equal "$(wc -c <old)" "$(wc -c <new)"
}

# Two fabrics are two machines, on loopback addresses that no other case has.
# variants: default
test_between_machines() {
	local subnet=127.$((192 + $$ / 256 % 63)).$(($$ % 256)) near far fault side
	local command=(ibv_rc_pingpong -d mlx5_1 -g 3 -s 5000 -n 100 -c)

	need tshark python3 ibv_rc_pingpong
	softhca up --roce "$subnet.1" --allow "$subnet.2/32" >/dev/null
	softhca up --fabric far --roce "$subnet.2" --allow "$subnet.1/32" >/dev/null
	start_capture near.pcapng
	near=$recorder
	start_capture far.pcapng --fabric far
	far=$recorder
	for fault in drop duplicate reorder 'delay 200us'; do
		# shellcheck disable=SC2086 # It may have two words.
		softhca fault add $fault --probability 0.03 --opcode send
	done
	run_pair log softhca run --fabric far -- "${command[@]}" ::: \
		softhca run -- "${command[@]}"
	assert_lacks "$(cat log.*.out)" 'invalid data'
	assert_lacks "$(softhca fault list)" 'hits 0'
	kill "$near" "$far"
	wait "$near" "$far"
	assert_sound far.pcapng
	# What one end says that it sent is what the other end got.
	for side in near far; do
		fields "$side.pcapng" "ip.src == $subnet.1 && infiniband.bth.opcode < 3" \
			udp.srcport infiniband.bth.{opcode,psn} frame.len | sort -u >"$side"
	done
	assert_equal "$(wc -l <near)" 500
	cmp near far
}
