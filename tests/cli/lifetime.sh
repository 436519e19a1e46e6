# shellcheck shell=bash disable=SC2016,SC2154
# When a fabric starts and ends, and what it leaves.
# variants: default sanitize
# shellcheck source=tests/cli/common.sh
. "$ROOT/tests/cli/common.sh"

test_private_fabric_ends_at_once() {
	local pid

	pid=$(softhca run --private sh -c 'mkdir -p "$SOFTHCA_FABRIC_DIR/a/b" &&
		ln -s "$PWD" "$SOFTHCA_FABRIC_DIR/a/link" && touch kept &&
		softhca status --json' | jq .daemon_pid)
	timeout --foreground 1.5 sh -c \
		'while [ -n "$(ls -A "$SOFTHCA_RUNTIME_DIR")" ]; do sleep 0.02; done'
	wait_until has_ended "$pid"
	[[ -e kept ]]
}

test_fabric_is_held_then_lingers_then_ends() {
	local pid

	softhca run sh -c 'touch started; exec sleep 60' &
	wait_until test -e started
	pid=$(daemon_pid)
	sleep 2.5
	kill -KILL $!
	sleep 0.2
	assert_equal "$(daemon_pid)" "$pid"
	wait_until has_ended "$pid"
	no_fabric_is_left
}

test_up_keeps_a_fabric_until_down() {
	local pid

	softhca run true
	pid=$(daemon_pid)
	softhca up
	softhca up
	sleep 2.5
	assert_equal "$(daemon_pid)" "$pid"
	softhca down
	no_fabric_is_left
	wait_until has_ended "$pid"
	assert_status 0 softhca down
	assert_contains "$stderr" 'not running'
}

test_foreground_ends_on_a_signal() {
	local signal

	for signal in TERM INT HUP; do
		env --default-signal=HUP softhca up --foreground >"$signal" &
		wait_until test -s "$signal"
		assert_equal "$(daemon_pid)" $!
		assert_status 1 softhca up --foreground
		assert_contains "$stderr" 'already running'
		kill "-$signal" $!
		wait $!
		no_fabric_is_left
	done
}

# variants: default
test_daemon_inherits_nothing_and_rests() {
	local pid switches

	(ulimit -Sn 64 && softhca up <"$ROOT/meson.build" 9>held)
	pid=$(daemon_pid)
	assert_equal "$(readlink "/proc/$pid/"{cwd,fd/{0,1,2}} | xargs)" \
		'/ /dev/null /dev/null /dev/null'
	assert_lacks "$(ls -l "/proc/$pid/fd")" held
	# It leads a session, which has no terminal.
	assert_equal "$(cut -d' ' -f6,7 "/proc/$pid/stat")" "$pid 0"
	assert_matches "$(<"/proc/$pid/limits")" "open files +$(ulimit -Hn) "
	sleep 0.3
	switches=$(grep ctxt "/proc/$pid/status")
	sleep 1
	assert_equal "$(grep ctxt "/proc/$pid/status")" "$switches"
	(($(awk '/VmHWM/ { print $2 }' "/proc/$pid/status") < 8192))
}

test_killed_daemon_is_replaced() {
	softhca up
	softhca run --host old sh -c 'touch "$SOFTHCA_FABRIC_DIR/left"'
	kill_daemon "$(daemon_pid)"
	assert_status 1 softhca status
	assert_lacks "$(softhca run softhca status)" old
	[[ ! -e $SOFTHCA_RUNTIME_DIR/default/left ]]
	kill_daemon "$(daemon_pid)"
	softhca down
	no_fabric_is_left
}

test_daemon_spares_its_successor() {
	local old

	softhca up
	old=$(daemon_pid)
	rm -r "${SOFTHCA_RUNTIME_DIR:?}/default"
	softhca up
	kill "$old"
	wait_until has_ended "$old"
	softhca status
}

test_only_dead_private_fabrics_are_swept() {
	local name

	for name in dead alive; do
		softhca run --private sh -c \
			'echo "${SOFTHCA_FABRIC_DIR##*/}"; exec sleep 60' >$name &
		wait_until test -s $name
	done
	kill_daemon "$(daemon_pid --fabric "$(<dead)")"
	mkdir "$SOFTHCA_RUNTIME_DIR/private-notes"
	softhca up
	assert_equal "$(ls "$SOFTHCA_RUNTIME_DIR")" \
		"$(printf '%s\n' default private-notes "$(<alive)" | sort)"
}

test_concurrent_runs_share_one_daemon() {
	local i pids=()

	softhca up
	kill_daemon "$(daemon_pid)"
	for i in {1..24}; do
		softhca run --host "h$i" softhca status --json >"$i.json" &
		pids+=($!)
	done
	for i in "${pids[@]}"; do
		wait "$i"
	done
	assert_equal "$(jq -s 'map(.daemon_pid) | unique | length' ./*.json)" 1
	assert_equal "$(jq -s 'map(.hosts | length) | max' ./*.json)" 25
}

# Each private daemon ends just as the next runs arrive, and sweeps as it starts.
test_runs_race_with_endings() {
	local pid pids=()

	for _ in 1 2 3 4; do
		for _ in {1..15}; do
			softhca run --fabric private-0123456789ab \
				sh -c 'test -S "$SOFTHCA_FABRIC_DIR/socket"'
			softhca run --private true
		done &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	wait_until no_fabric_is_left
}

test_stopped_daemon_is_a_timeout() {
	local pid command pids=()

	softhca up
	pid=$(daemon_pid)
	# shellcheck disable=SC2064 # `pid` is gone by then.
	trap "kill -CONT $pid" EXIT
	kill -STOP "$pid"
	for command in status 'run true' down; do
		# shellcheck disable=SC2086 # One has two words.
		softhca $command 2>>errors &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		if wait "$pid"; then
			fail 'a command succeeded'
		fi
	done
	assert_equal "$(grep -c 'does not answer' errors)" 3
}
