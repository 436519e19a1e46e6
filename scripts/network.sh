# shellcheck shell=bash
# Machines for the tests and benchmarks of --roce: network namespaces that
# nothing outside can reach. Machine N has eth0, 192.0.2.N and 2001:db8::N.

# isolated COMMAND...: run it where the functions below work, with no root.
isolated() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	unshare -Urnm sh -ec \
		'mount -t tmpfs none /run; ip link set lo up; exec "$@"' sh "$@"
}

# machine_up N MTU: its eth0 has been made.
machine_up() {
	ip -n "m$1" -batch - <<-END
		link set lo up
		link set eth0 mtu $2 up
		address add 192.0.2.$1/24 dev eth0
		address add 2001:db8::$1/64 dev eth0 nodad
	END
}

# cable_machines MTU: machines 1 and 2, on one veth pair.
cable_machines() {
	ip netns add m1
	ip netns add m2
	ip -n m1 link add eth0 type veth peer name eth0 netns m2
	machine_up 1 "$1"
	machine_up 2 "$1"
}

# bridge_machines COUNT MTU: the caller is on the bridge too, as 192.0.2.254.
bridge_machines() {
	local n

	ip link add bridge0 mtu "$2" up type bridge
	ip address add 192.0.2.254/24 dev bridge0
	for ((n = 1; n <= $1; n++)); do
		ip netns add "m$n"
		ip link add "port$n" mtu "$2" master bridge0 up \
			type veth peer name eth0 netns "m$n"
		machine_up "$n" "$2"
	done
}

# lose_packets N PERCENT: of the RoCE packets that come to machine N.
lose_packets() {
	ip netns exec "m$1" nft -f - <<-END
		table inet loss {
			chain input {
				type filter hook input priority 0
				udp dport 4791 numgen random mod 100 < $2 counter drop
			}
		}
	END
}

# cut_runs: machines 1 and 2 send packets one by one, as over a real cable.
cut_runs() {
	ip -n m1 link set eth0 gso_max_segs 1
	ip -n m2 link set eth0 gso_max_segs 1
}
