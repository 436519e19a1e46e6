# shellcheck shell=bash
# Bash completion for softhca. Every word comes from the command's own --help.

_softhca_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$cur")
}

# The words of the usage that are typed as they stand.
_softhca_keywords() {
	sed -E '/^$/q; s/^usage: softhca [^ ]+//' <<<"$help" | tr -s '][| ' '\n' |
		grep -xE '[a-z][a-z-]*'
}

# _softhca_option WORD: print "VALUE HELP" if it is an option with a value.
_softhca_option() {
	awk -v word="$1" '/^  --/ && $2 ~ /^[A-Z,]+$/ &&
		($1 == word || $4 == word ":") { $1 = ""; print }' <<<"$help"
}

# _softhca_value KIND HELP...
_softhca_value() {
	local sentence=${*:2}

	case $1 in
	FILE) _filedir ;;
	WHICH | FORMAT)
		sentence=${sentence#*: }
		sentence=${sentence/(default)/}
		_softhca_offer -W "${sentence/ or / }"
		;;
	esac
}

# Print the position in COMP_WORDS of the first operand, if there is one.
_softhca_first_operand() {
	local at

	for ((at = 2; at <= COMP_CWORD; at++)); do
		case ${COMP_WORDS[at]} in
		--) ((at == COMP_CWORD)) || { echo $((at + 1)) && return; } ;;
		-*)
			[[ $(_softhca_option "${COMP_WORDS[at]}") ]] || continue
			at=$((at + 1))
			# Bash makes words of these, as in --topology=torus:2x2x2.
			[[ ${COMP_WORDS[at]-} != = ]] || at=$((at + 1))
			while [[ ${COMP_WORDS[at + 1]-} == [:=] ]]; do
				at=$((at + 2))
			done
			;;
		*) echo "$at" && return ;;
		esac
	done
}

_softhca() {
	# shellcheck disable=SC2034 # _init_completion sets them all.
	local cur prev words cword split help usage value program

	_init_completion -s || return
	if ((cword == 1)); then
		_softhca_offer -W "--help --version $("$1" --help 2>/dev/null |
			awk '/^  [a-z]/ { print $1 }')"
		return
	fi
	help=$("$1" "${words[1]}" --help 2>/dev/null) || return 0
	usage=${help%%$'\n'*}
	[[ $usage != *' COMMAND '* ]] || program=$(_softhca_first_operand)
	read -ra value <<<"$(_softhca_option "$prev")"

	if [[ ${program-} ]]; then
		_command_offset "$program"
	elif ((${#value[@]})); then
		_softhca_value "${value[@]}"
	elif [[ $cur == -* ]]; then
		_softhca_offer -W "$(awk '/^  --/ { print $1 }' <<<"$help")"
	elif [[ $usage == *' FILE' || $usage == *' DIRECTORY' ]]; then
		_filedir
	else
		_softhca_offer -W "$(_softhca_keywords)"
	fi
}

complete -F _softhca softhca
