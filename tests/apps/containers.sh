# shellcheck shell=bash disable=SC2154
# Programs that share nothing with the daemon or each other but its directory.
# variants: default

contained() {
	unshare --map-current-user --pid --fork --kill-child --mount-proc --net \
		--ipc --uts "$@"
}

is_listed() {
	softhca status | grep -q 7174
}

test_containers_share_a_fabric() {
	local rping=(rping -C 10 -S 60000 -V -v -p 7174) server words

	need unshare rping
	contained true 2>/dev/null || skip 'no user namespaces'
	contained softhca up --foreground >/dev/null &
	wait_until softhca status &>/dev/null
	contained softhca run --host a -- "${rping[@]}" -s >/dev/null &
	server=$!
	wait_until is_listed
	assert_status 0 contained softhca run --host b -- "${rping[@]}" -c -a a-ib0
	wait "$server"
	assert_equal "$(grep -c '^ping data' <<<"$stdout")" 10
	words=$(softhca counter get --json b/mlx5_0/1 | jq .port_xmit_data)
	((words * 4 >= 10 * 60000)) || fail "b sent $words words"
	softhca down
}
