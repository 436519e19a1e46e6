# shellcheck shell=bash
# Management packets, beside ibsim on the same fat tree of 2,000 hosts.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

declare workspace

# management_seconds COMMAND...: time it. What it prints goes to `output`.
management_seconds() {
	local start=$EPOCHREALTIME

	timeout 300 "$@" >output 2>errors || { cat errors >&2 && return 1; }
	convert "$EPOCHREALTIME - x" <<<"$start"
}

# management_figures LOOPS RUNNER...: on a fabric that no SM has touched, print
# the seconds of `opensm -o` and of ibnetdiscover, and SMP round trips a second.
management_figures() {
	local -x OSM_TMP_DIR=$PWD OSM_CACHE_DIR=$PWD PATH=$PATH:/usr/sbin
	local opensm discovery rate

	opensm=$(management_seconds "${@:2}" opensm -o -f "$PWD/opensm.log")
	grep -q 'SUBNET UP' opensm.log
	discovery=$(management_seconds "${@:2}" ibnetdiscover)
	(($(grep -c '^Ca' output) == 2000))
	rate=$(timeout 300 "${@:2}" "$smp_loop" "$1" 2>errors)
	echo "$opensm $discovery $rate"
}

# management_on_softhca FILE
management_on_softhca() (
	cd "$(mktemp -d -p "$workspace")" || exit
	"$softhca" up --fabric management --sm none --topology "$1" >/dev/null
	trap '"$softhca" down --fabric management' EXIT
	management_figures 500000 "$softhca" run --fabric management --
)

# management_on_ibsim FILE
management_on_ibsim() (
	local -x IBSIM_SOCKNAME=management$BASHPID
	local deadline=$((SECONDS + 60))

	cd "$(mktemp -d -p "$workspace")" || exit
	ibsim -s -n -N 16384 -S 2048 -P 131072 "$1" &>ibsim.log &
	simulator=$!
	trap 'kill "$simulator"' EXIT
	until grep -q "@$IBSIM_SOCKNAME:ctl" /proc/net/unix; do
		kill -0 "$simulator"
		((SECONDS < deadline))
		sleep 0.05
	done
	management_figures 20000 ibsim-run
)

row_management() {
	local file=$workspace/2000.topo smp_loop found ours theirs

	smp_loop=$(realpath "$build/bench/management/smp_loop")
	[[ -e $file ]] ||
		"$softhca" run --private --sm none --topology fat-tree:2000 \
			"$softhca" topology >"$file"
	found=$(management_on_softhca "$file")
	read -ra ours <<<"$found"
	found=$(management_on_ibsim "$file")
	read -ra theirs <<<"$found"

	figure 'SMP round trips, one client' 1/s "${ours[2]}"
	versus ibsim "${theirs[2]}" '>= 20'
	figure 'ibnetdiscover, 2,000 hosts' s "${ours[1]}"
	versus ibsim "${theirs[1]}" '<= 0.2'
	figure 'opensm -o, 2,000 hosts' s "${ours[0]}"
	versus ibsim "${theirs[0]}" '<= 0.625'
}
