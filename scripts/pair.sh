# shellcheck shell=bash
# Run a server and its client, for the demo, the tests and the benchmarks.
#
# Both must take "-p PORT", and the client an address after it, as perftest,
# the pingpongs and ucx_perftest do. The server is given port 0, so the kernel
# picks a free one and nothing can take it first.

# Seconds that each end may run.
pair_timeout=${pair_timeout:-40}
# Where the client finds the server.
pair_address=${pair_address:-127.0.0.1}

# listening_port PID: print the TCP port on which it listens, if it does yet.
listening_port() {
	local port

	port=$(find "/proc/$1/fd" -lname 'socket:*' -printf '%l\n' 2>/dev/null |
		awk 'FILENAME == "-" { own[$0]; next }
		     $4 == "0A" && ("socket:[" $10 "]") in own {
			sub(/.*:/, "", $2)
			print $2
			exit
		     }' - "/proc/$1/net"/tcp*) || true
	[[ $port ]] && echo $((16#$port))
}

# Print the port of the server whose PID is in file $1, once it listens.
# $2 is the timeout(1) that runs it, and bounds this wait.
await_port() {
	while kill -0 "$2" 2>/dev/null; do
		if [[ -s $1 ]] && listening_port "$(<"$1")"; then
			return 0
		fi
		sleep 0.01
	done
	return 1
}

# run_pair LOG SERVER_COMMAND... ::: CLIENT_COMMAND...
#
# The output goes to LOG.{server,client}.{out,err}. Unless both ends exit with
# 0, it is also shown on standard error, and the function fails.
run_pair() {
	local log=$1 server=() limit=(timeout --foreground -k 2 "$pair_timeout")
	local job port server_status=0 client_status='not started'

	shift
	while [[ $1 != ::: ]]; do
		server+=("$1")
		shift
	done
	shift
	rm -f "$log".{pid,server.*,client.*}

	# shellcheck disable=SC2016 # The inner shell expands them.
	"${limit[@]}" sh -c 'echo $$ >"$0"; exec "$@"' "$log.pid" \
		"${server[@]}" -p 0 >"$log.server.out" 2>"$log.server.err" &
	job=$!
	if port=$(await_port "$log.pid" "$job"); then
		client_status=0
		"${limit[@]}" "$@" -p "$port" "$pair_address" \
			>"$log.client.out" 2>"$log.client.err" || client_status=$?
	fi
	[[ $client_status == 0 ]] || kill "$job" 2>/dev/null || true
	wait "$job" || server_status=$?
	[[ $server_status != 0 || $client_status != 0 ]] || return 0

	{
		echo "server (status $server_status): ${server[*]}"
		echo "client (status $client_status): $*"
		tail -n 25 "$log".{server,client}.* 2>/dev/null
	} >&2
	return 1
}
