# shellcheck shell=bash
# How a demo shows what it does.

bold='' plain=''
[[ ! -t 1 || ${NO_COLOR:-} ]] || bold=$'\e[1m' plain=$'\e[0m'

# say LINE...
say() {
	printf '\n'
	printf '# %s\n' "$@"
}

prompt() {
	echo "$bold\$ $*$plain"
}

# show COMMAND...: print it and run it, for 40 seconds at the most.
show() {
	prompt "$@"
	timeout --foreground 40 "$@"
}

# exits_with STATUS COMMAND...: for a command that is meant to fail.
exits_with() {
	local status=0

	"${@:2}" || status=$?
	((status == $1))
}
