# shellcheck shell=bash disable=SC2154
# Bash completion.
# variants: default

readonly LIBRARY=/usr/share/bash-completion/bash_completion

# offers WORD...: what a tab after the last word offers, on one line.
offers() {
	[[ -f $LIBRARY ]] || skip 'bash-completion is not installed'
	# shellcheck disable=SC2016 # The inner shell expands them.
	bash -c '. "$0"; . "$1"; shift
		compopt() { :; }
		COMP_WORDS=(softhca "$@") COMP_CWORD=$#
		COMP_LINE=${COMP_WORDS[*]}
		COMP_LINE=${COMP_LINE// = /=} && COMP_LINE=${COMP_LINE// : /:}
		COMP_POINT=${#COMP_LINE}
		_softhca softhca
		printf "%s\n" "${COMPREPLY[@]}" | sort -u | xargs' \
		"$LIBRARY" "$ROOT/packaging/completion.bash" "$@"
}

test_commands_options_and_values() {
	(offers '') >/dev/null || exit
	touch fabric.topo
	assert_equal "$(offers to)" 'top topology'
	assert_equal "$(offers 'do')" 'doctor down'
	assert_equal "$(offers run --no)" '--no-direct --no-inline'
	assert_equal "$(offers down --)" '--fabric --help --version'
	assert_equal "$(offers up --sm '')" 'builtin none'
	assert_equal "$(offers up --sm = b)" builtin
	assert_equal "$(offers graph --format '')" 'dot svg'
	assert_equal "$(offers up --topology fab)" fabric.topo
	assert_equal "$(offers capture -w fab)" fabric.topo
	assert_equal "$(offers replay fab)" fabric.topo
	assert_equal "$(offers counter '')" 'get set'
	assert_equal "$(offers fault add d)" 'delay drop duplicate'
	assert_equal "$(offers link a/1 u)" 'unplug up'
	assert_equal "$(offers nonsense -)" ''

	# The program that `run` runs has its own completion.
	assert_equal "$(offers run --host a softhc)" softhca
	assert_equal "$(offers run --topology = torus : 2x2x2 -- softhc)" softhca
	assert_equal "$(offers run --private softhca down --f)" --fabric
	assert_equal "$(offers run --host softhc)" ''
}
