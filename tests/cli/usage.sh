# shellcheck shell=bash disable=SC2154
# Help, and errors that name the cause and the choices.
# variants: default sanitize

# refuses PART ARGUMENT...
refuses() {
	assert_status 2 softhca "${@:2}"
	assert_contains "$stderr" "$1"
	assert_equal "$stdout" ''
	assert_equal "$(ls -A "$SOFTHCA_RUNTIME_DIR")" ''
}

test_help_and_manual_cover_every_option() {
	local commands command option

	assert_matches "$(softhca --version)" '^softhca [0-9]+\.[0-9]+'
	commands=$(softhca --help | awk '/^  [a-z]/ { print $1 }')
	assert_contains "$commands" topology
	for command in $commands; do
		grep -qF "*softhca $command" "$ROOT/man/softhca.1.scd" ||
			fail "the manual lacks $command"
		assert_status 0 softhca "$command" --help
		assert_contains "$stdout" "usage: softhca $command"
		while read -r option; do
			grep -qF -e "*$option*" "$ROOT/man/softhca.1.scd" ||
				fail "the manual lacks $option"
		done < <(grep -oE -e '--[a-z0-9-]+' <<<"$stdout")
	done
}

test_wrong_commands_and_options() {
	refuses 'run, up, down'
	refuses "'start' is not a command: choose from run" start
	refuses "no option '--jsn': choose from --fabric, --all, --json" status --jsn
	refuses "no option '-x'" run -x true
	refuses '--host needs a value' run --host
	refuses '--write needs a value' capture -w
	refuses "no option '-w'" status -w
	refuses "no option '-h'" run --fault 'drop -h' true
	refuses '--json takes no value' status --json=yes
	refuses "'lab' is one word too many" up lab
	refuses 'needs a command' run --private --
	refuses 'not both' run --private --fabric lab true
}

test_wrong_names() {
	local name

	for name in .. -a a/b 'a b' "$(printf %064d 0)" 'a%d'; do
		refuses 'is not a fabric name' run --fabric "$name" true
		refuses 'is not a host name' run --host "$name" true
	done
	refuses 'is not a fabric name' up --fabric ''
}

test_wrong_faults() {
	local value

	refuses 'add, list, clear' fault
	refuses "no action 'remove'" fault remove
	refuses 'needs a kind' fault add
	refuses 'choose from drop' fault add flood
	refuses 'one word too many' fault clear drop
	refuses 'go with' fault list --seed 1
	for value in 0 1.1 -1 nan 1% ''; do
		refuses 'at most 1' fault add drop --probability "$value"
	done
	for value in -1 x 18446744073709551616 ''; do
		refuses '--seed' fault add drop --probability 1 --seed "$value"
	done
}

test_commands_that_need_a_fabric_point_to_up() {
	local command

	for command in status env 'fault list' 'fault clear' 'link a/1' 'route 1 2' topology; do
		# shellcheck disable=SC2086 # Some have two words.
		assert_status 1 softhca $command --fabric lab
		assert_contains "$stderr" 'softhca up --fabric lab'
	done
}

test_wrong_ports_name_the_choices() {
	softhca up >/dev/null
	softhca run --host web true
	capture softhca link db/mlx5_0/1
	assert_contains "$stderr" "no host 'db': choose from node0, web"
	capture softhca link web/mlx5_9/1
	assert_contains "$stderr" "no device 'mlx5_9': choose from mlx5_0, mlx5_1"
}

test_lost_output_is_an_error() {
	assert_status 1 sh -c 'softhca --help >/dev/full'
	assert_contains "$stderr" 'No space left'
}

test_an_error_does_not_steer_the_terminal() {
	assert_status 2 softhca graph --format $'a\e[2J\xc2\x9b2J\x7f\xc2\xb5'
	assert_contains "$stderr" "'a?[2J??2J?µ'"
}
