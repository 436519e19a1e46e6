# shellcheck shell=bash disable=SC2154
# `softhca top` in scripts and on a terminal.
# variants: default sanitize

readonly SOON=(--interval 0.01)

ports() {
	softhca top --json "${SOON[@]}" "$@" | jq -r '[.ports[].port] | join(" ")'
}

test_wrong_options() {
	local value

	assert_status 1 softhca top
	assert_contains "$stderr" 'softhca up'
	for value in 0 -1 1s nan 1e9 ''; do
		assert_status 2 softhca top --interval "$value"
		assert_contains "$stderr" "from 0.01 to 3600 seconds, not '$value'"
	done
	assert_status 2 softhca top --count many
	assert_contains "$stderr" "not 'many'"
	assert_status 2 softhca top --sort
	assert_contains "$stderr" "'--sort': choose from --fabric"
	softhca up
	assert_status 1 softhca top --port mlx5_9/1
	assert_contains "$stderr" "'mlx5_9': choose from mlx5_0, mlx5_1"
}

test_quiet_ports_are_left_out() {
	softhca up --topology fat-tree:8
	assert_equal "$(ports)" ''
	assert_equal "$(ports --all | wc -w)" 32
	assert_equal "$(ports --port leaf002/3)" leaf002/3
	softhca counter set node0003/mlx5_0/1 port_xmit_discards 2
	softhca counter set spine001/2 symbol_error 12345
	assert_equal "$(ports)" 'spine001/2 node0003/mlx5_0/1'
	assert_status 0 softhca top "${SOON[@]}" --count 2
	assert_equal "$(grep -c 'errors 12.3k  retries 0  drops 2$' <<<"$stdout")" 2
	assert_matches "$stdout" '^spine001/2 +ACTIVE +0 +0 +0% +0 +0 +12.3k +0 +0 symbol_error +-$'
}

test_a_blank_switch_goes_by_its_guid() {
	printf '%s\n' 'Switch 1 "s" # " "' '[1] "h"[1]' '' 'Hca 1 "h" # "h mlx5_0"' '[1] "s"[1]' >blank.net
	softhca up --topology blank.net
	assert_matches "$(ports --all)" '0x[0-9a-f]{16}/1'
}

test_ends_with_its_fabric_or_its_reader() {
	softhca up
	assert_status 1 sh -c 'softhca top --interval 0.01 --count 0 >/dev/full'
	softhca top "${SOON[@]}" --json --count 0 >reports 2>errors &
	wait_until test -s reports
	softhca down
	wait $!
	assert_contains "$(<errors)" "fabric 'default' has ended"
	jq -e '.seconds >= 0.01 and (.ports | length) == 2' reports
}

terminal() {
	env -u LD_PRELOAD tmux -f /dev/null -S tmux "$@"
}

shows() {
	terminal capture-pane -p | tee screen | grep -E -e "$1" >/dev/null
}

test_screen() {
	need tmux
	softhca up --topology fat-tree:8
	softhca counter set spine002/4 symbol_error 5
	trap 'cat screen; terminal kill-server' EXIT
	terminal new-session -d -x 80 -y 12 sh -c '
		TERM=unheard-of softhca top; read -r _; clear
		timeout --foreground 50 softhca top --interval 0.05
		echo "status $?"; sleep 10'
	wait_until shows "does not know the terminal 'unheard-of'"
	terminal send-keys Enter
	wait_until shows '^spine002/4 .* 5 .*symbol_error'
	softhca counter set spine002/4 symbol_error 6
	wait_until shows '^spine002/4 .* 6 '
	terminal send-keys Tab a s s
	wait_until shows '^ports 1 to 8 of 32'
	terminal send-keys NPage Down
	wait_until shows '^ports 10 to 17 of 32'
	terminal resize-window -x 3 -y 2
	terminal resize-window -x 120 -y 40
	wait_until shows 'TXpkt/s'
	terminal send-keys Space
	wait_until shows PAUSED
	terminal send-keys q
	wait_until shows '^status 0'
}

has_no_rule() {
	[[ $(softhca flows) == 'no rules'* ]]
}

# variants: default
test_a_rule_goes_during_a_pause() {
	local receiver

	need tmux raw_ethernet_bw
	softhca up
	softhca run -- raw_ethernet_bw -d mlx5_1 -F --server \
		-B 02:ee:00:00:00:01 -E 02:ee:00:00:00:02 &
	receiver=$!
	trap 'cat screen; terminal kill-server' EXIT
	terminal new-session -d -x 120 -y 24 \
		timeout --foreground 50 softhca top --interval 0.05
	wait_until shows 'node0/mlx5_1/1 .* raw_ethernet_bw +queue 0x'
	terminal send-keys Space
	wait_until shows PAUSED
	kill "$receiver"
	wait_until has_no_rule
	terminal send-keys s
	wait_until shows 'node0/mlx5_1/1 .* raw_ethernet_bw +gone +-'
}
