# shellcheck shell=bash
# How fast rdma_cm connects and disconnects, and whether open connections slow it.

# shellcheck source=bench/lib.sh
. "$root/bench/lib.sh"

# connections tcp|SERVER WIDTH HELD: see cm/connections.c.
connections() {
	local command=("$build/bench/cm/connections" "$client_cpu" "$server_cpu" "$@" 3000)

	[[ $1 == tcp ]] || command=("$softhca" run -- "${command[@]}")
	"${command[@]}"
}

row_rdma_cm() {
	local alone

	alone=$(connections server-ib0 1 0)
	figure 'rdma_cm connections, one at a time' 1/s "$alone"
	versus 'loopback TCP' "$(connections tcp 1 0)" '>= 0.2'
	figure 'rdma_cm connections, 64 at a time' 1/s "$(connections server-ib0 64 0)"
	versus 'loopback TCP' "$(connections tcp 64 0)" '>= 0.2'
	figure 'rdma_cm connections, 10,000 open' 1/s "$(connections server-ib0 1 10000)"
	versus 'none open' "$alone" '>= 0.8'
}
