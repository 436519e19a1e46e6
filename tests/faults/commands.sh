# shellcheck shell=bash disable=SC2154
# `softhca fault`, `run --fault` and `run --time-scale`.
# variants: default sanitize

# shellcheck source=tests/tools/two_hosts.sh
. "$ROOT/tests/tools/two_hosts.sh"

test_list_shows_what_was_asked() {
	local rest='probability 1 seed 1 hits 0'

	softhca up >/dev/null
	softhca fault add delay 1.5MS --port mlx5_0/1 --qp 0x48 \
		--opcode write,fetch-add,compare_swap --after 3 --count 4 \
		--probability 0.25 --seed 9
	softhca fault add rate 10gbit
	softhca fault add reorder
	softhca fault add completion ibv_wc_rem_op_err
	softhca fault add verb ibv_create_qp
	softhca fault add fatal --after 10
	softhca fault add rate 1gbit
	assert_equal "$(softhca fault list)" "\
delay 1.5ms port node0/mlx5_0/1 qp 0x48 opcode write,atomic after 3 count 4 probability 0.25 seed 9 hits 0
rate 1gbit $rest
reorder 1 $rest
completion REM_OP_ERR count 1 $rest
verb create_qp ENOMEM count 1 $rest
fatal after 10 count 1 $rest"
	softhca fault clear
	assert_equal "$(softhca fault list)" ''
}

test_mistakes_name_the_choices() {
	local fault part

	while IFS='|' read -r fault part; do
		# shellcheck disable=SC2086 # It has several words.
		assert_status 2 softhca fault add $fault
		assert_contains "$stderr" "$part"
		assert_status 2 softhca run --fault "$fault" -- true
		assert_contains "$stderr" "$part"
	done <<-END
		lose|'lose' is not a kind of fault: choose from drop, corrupt,
		drop 0.1|'0.1' is one word too many
		drop --chance 1|'--chance': choose from --
		drop --opcode sned|'sned' is not an opcode: choose from send, write,
		drop --opcode recv|choose from send, write,
		drop --qp 0x1000000|--qp must be a whole number from 0 to 16777215
		drop --count 0|--count must be a whole number from 1
		delay|needs a delay
		delay 5|'5' is not a delay
		delay 5h|choose from ns, us, ms, s
		delay nans|is not a delay
		rate 1bit|from 1kbit
		reorder 0|1 to 1024 packets
		completion|choose from LOC_LEN_ERR,
		completion SUCCESS|GENERAL_ERR
		completion REM_OP_ERR --opcode ack|cannot hit the opcode 'ack'
		event LINK_DOWN|WQ_FATAL
		verb poll|post_recv
		verb reg_mr 12|choose from ENOMEM,
		verb reg_mr --qp 1|takes no --qp
	END
	assert_status 2 softhca run --time-scale 0 -- true
	assert_contains "$stderr" '--time-scale must be from'
	assert_equal "$(ls -A "$SOFTHCA_RUNTIME_DIR")" ''

	softhca up >/dev/null
	assert_status 1 softhca fault add drop --port mlx5_7/1
	assert_contains "$stderr" mlx5_0
	assert_status 1 softhca capture -w file --port mlx5_0/2
	assert_contains "$stderr" mlx5_0
	assert_equal "$(softhca fault list)" ''
}

test_the_table_has_a_limit() {
	local faults=() qp

	for qp in {1..64}; do
		faults+=(--fault "drop --qp $qp")
	done
	assert_status 1 softhca run "${faults[@]}" -- softhca fault add corrupt
	assert_contains "$stderr" '64 fault rules at the most'
}

has_rules() {
	[[ $(softhca fault list | wc -l) == "$1" ]]
}

test_a_commands_rules_end_with_it() {
	softhca up >/dev/null
	softhca fault add drop --probability 0.5
	assert_status 0 softhca run --fault 'drop --probability 0.01' \
		--fault 'verb reg_mr' -- softhca fault list
	assert_contains "$stdout" 'drop probability 0.01 '
	assert_contains "$stdout" 'verb reg_mr'
	wait_until has_rules 1
	assert_contains "$(softhca fault list)" 'drop probability 0.5 '
}

# Unscaled, each of the eight tries would take over a minute.
test_time_scale_hastens_a_dead_link() {
	local pair=(ib_write_bw -d mlx5_0 -F -u 24 -n 5)

	need ib_write_bw
	softhca up >/dev/null
	capture run_pair log softhca run --host server -- "${pair[@]}" ::: \
		softhca run --time-scale 0.00001 --fault drop -- "${pair[@]}"
	assert_contains "$(<log.client.err)" 'Failed status 12'
	assert_equal "$(softhca counter get mlx5_0/1 local_ack_timeout_err)" 8
}

test_a_switchs_port_chooses_one_cable() {
	local device=mlx5_0 switch

	need ib_write_bw smpquery
	softhca up >/dev/null
	softhca run --host server -- true
	switch=$(softhca run -- smpquery -D nodeinfo 0,1 |
		sed -n 's/^Guid:\.*//p')
	softhca fault add drop --port "$switch/1"
	softhca fault add drop --port "$switch/2" --probability 0.05
	between_hosts 6000000 0 ib_write_bw -d "$device" -F -u 10 -n 100
	assert_matches "$(softhca fault list)" 'probability 1 .*hits 0$'
	assert_matches "$(softhca fault list)" 'probability 0.05 .*hits [1-9]'
}

test_mads_are_hit_only_when_named() {
	local query=(softhca run -- smpquery -t 200 -D nodedesc '0,1') fault

	need smpquery
	softhca up >/dev/null
	softhca fault add drop
	"${query[@]}"
	for fault in drop corrupt duplicate reorder 'delay 5ms'; do
		softhca fault clear
		# shellcheck disable=SC2086 # It may have two words.
		softhca fault add $fault --opcode mad
		capture "${query[@]}"
		case $fault in
		drop | corrupt) assert_contains "$stdout$stderr" failed ;;
		*) assert_contains "$stdout" 'Node Description' ;;
		esac
		assert_matches "$(softhca fault list)" 'hits [1-9]'
	done
}

has_hits() {
	[[ $(softhca fault list) == *'hits '[1-9]* ]]
}

# released_by COMMAND...: a query that a rule holds ends once that has run.
released_by() {
	local query

	softhca run -- smpquery -t 50000 -D nodedesc 0,1 >answer &
	query=$!
	wait_until has_hits
	"$@"
	wait_until has_ended "$query"
	assert_contains "$(<answer)" 'Node Description'
}

test_held_mads_go_with_their_rule() {
	need smpquery
	softhca up >/dev/null
	softhca fault add delay 60s --opcode mad
	released_by softhca fault clear
	softhca run --fault 'delay 60s --opcode mad' -- sleep 50 &
	wait_until has_rules 1
	released_by kill $!
}
