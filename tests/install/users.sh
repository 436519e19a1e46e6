# shellcheck shell=bash disable=SC2154
# Two users on one machine. Each has an id that nobody else has.
# variants: default
# shellcheck source=tests/install/common.sh
. "$ROOT/tests/install/common.sh"

readonly OWNER=$unused_uid OTHER=$((unused_uid + 1))

# `shared` stands for /dev/shm.
prepare() {
	cp "$SOFTHCA" "$BUILD/libsofthca.so" .
	need_other_users
	mkdir -m 1777 shared
	export SOFTHCA_RUNTIME_DIR=$SCRATCH/shared/run
}

# start_fabric UID: it ends with the case.
start_fabric() {
	as_uid "$1" ./softhca up --foreground >/dev/null &
	wait_until as_uid "$1" ./softhca status &>/dev/null
}

test_another_user_cannot_join() {
	local fabric

	need ibv_devices python3
	prepare
	start_fabric "$OWNER"
	fabric=$SOFTHCA_RUNTIME_DIR/default
	assert_status 1 as_uid "$OTHER" ./softhca run true
	assert_contains "$stderr" "another user's"
	capture as_uid "$OTHER" env LD_PRELOAD=./libsofthca.so \
		"SOFTHCA_FABRIC_DIR=$fabric" ibv_devices
	assert_lacks "$stdout" mlx5
	assert_contains "$stderr" 'Permission denied'

	# Not even when the owner has opened everything up by mistake.
	chmod -R a+rwx "$SOFTHCA_RUNTIME_DIR"
	assert_status 1 as_uid "$OTHER" ./softhca run true
	assert_contains "$stderr" "belongs to user $OWNER"
	# The daemon hangs up at once. It would wait for its own user to speak.
	as_uid "$OTHER" /usr/bin/python3 -c 'import socket, sys
client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
client.settimeout(10)
client.connect(sys.argv[1])
assert client.recv(1) == b""' "$fabric/socket"
}

# is_refused PART
is_refused() {
	assert_status 1 as_uid "$OWNER" ./softhca run echo started
	assert_contains "$stderr" "$1"
	assert_equal "$stdout" ''
}

test_another_user_cannot_plant_a_fabric() {
	prepare
	as_uid "$OTHER" mkdir -m 777 shared/run
	is_refused "belongs to user $OTHER"
	assert_contains "$stderr" 'set SOFTHCA_RUNTIME_DIR'
	rmdir shared/run

	as_uid "$OWNER" mkdir -m 700 shared/own
	as_uid "$OTHER" ln -s own shared/run
	is_refused shared/run
	assert_equal "$(ls -A shared/own)" ''
	rm shared/run

	start_fabric "$OTHER"
	chmod -R a+rwx shared/run
	is_refused "belongs to user $OTHER"
	# Only root could do this much for them.
	chown -R "$OWNER" shared/run
	chmod -R go= shared/run
	is_refused 'served by another user'
}
