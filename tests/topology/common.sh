# shellcheck shell=bash disable=SC2034
# Shared by the cases in this folder.

# shellcheck source=scripts/pair.sh
. "$ROOT/scripts/pair.sh"

files=$ROOT/tests/topology/files

# link_query PORT FILTER
link_query() {
	softhca link --json "$1" | jq -c "$2"
}

# Print each line of a topology file after its node's name, in sorted order.
normalised() {
	awk -v RS= '/"/ {
		match($0, /"[^"]*"/)
		name = substr($0, RSTART, RLENGTH)
		count = split($0, lines, "\n")
		for (i = 1; i <= count; i++) {
			gsub(/[ \t]+/, " ", lines[i])
			print name, lines[i]
		}
	}' "$@" | sort
}

# pingpong HOST DEVICE HOST DEVICE
pingpong() {
	need ibv_rc_pingpong
	run_pair log softhca run --host "$1" ibv_rc_pingpong -d "$2" -n 20 -c ::: \
		softhca run --host "$3" ibv_rc_pingpong -d "$4" -n 20 -c
}
