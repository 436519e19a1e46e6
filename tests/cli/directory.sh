# shellcheck shell=bash disable=SC2016,SC2154
# Where fabrics live, and who may use them.
# variants: default sanitize
# shellcheck source=tests/cli/common.sh
. "$ROOT/tests/cli/common.sh"

test_made_private_whatever_the_umask() {
	rmdir "$SOFTHCA_RUNTIME_DIR"
	(umask 0777 && softhca up)
	assert_equal "$(stat -c %a "$SOFTHCA_RUNTIME_DIR"{,/default} | xargs)" \
		'700 700'
}

test_open_or_linked_directories_are_refused() {
	mkdir -m 755 open "$SOFTHCA_RUNTIME_DIR/default"
	mkdir -m 700 real
	ln -s real link
	SOFTHCA_RUNTIME_DIR=open assert_status 1 softhca run true
	assert_contains "$stderr" 'has mode 0755'
	SOFTHCA_RUNTIME_DIR=link/ assert_status 1 softhca run true
	assert_contains "$stderr" 'not a link'
	assert_status 1 softhca run true
	assert_contains "$stderr" 'default has mode 0755'
	assert_equal "$(find open real -mindepth 1)" ''
}

test_other_files_are_never_removed() {
	local notes=$SOFTHCA_RUNTIME_DIR/notes

	mkdir -m 700 "$notes"
	touch "$notes/precious"
	assert_status 1 softhca up --fabric notes
	assert_contains "$stderr" "not a fabric's"
	assert_status 1 softhca down --fabric notes
	[[ -e $notes/precious ]]
}

test_long_relative_path() {
	local long

	long=$(printf %0200d 0)
	SOFTHCA_RUNTIME_DIR=$long softhca run --private sh -c \
		'cd / && softhca status && ls /sys/class/infiniband/mlx5_0'
	SOFTHCA_RUNTIME_DIR=$long wait_until no_fabric_is_left
}

# variants: default
test_user_who_is_not_root() {
	((EUID == 0)) || skip 'all other cases already run as such a user'
	need setpriv
	# An id that nobody has, so that the default directory is this case's.
	local uid=$((2000000 + $$))
	local as_user=(setpriv "--reuid=$uid" "--regid=$uid" --clear-groups)

	"${as_user[@]}" true || skip 'cannot change user'
	cp "$SOFTHCA" "$BUILD/libsofthca.so" .
	chmod -R a+rX "$SCRATCH/.."
	chmod 700 "$SOFTHCA_RUNTIME_DIR"
	assert_status 1 "${as_user[@]}" ./softhca run true
	assert_contains "$stderr" 'Permission denied'

	unset SOFTHCA_RUNTIME_DIR
	"${as_user[@]}" ./softhca run find /sys/class/infiniband/mlx5_1/ >found
	assert_contains "$(<found)" node_guid
	"${as_user[@]}" ./softhca up
	SOFTHCA_RUNTIME_DIR=/dev/shm/softhca-$uid capture softhca status
	"${as_user[@]}" ./softhca down
	assert_contains "$stderr" "belongs to user $uid"
	[[ ! -e /dev/shm/softhca-$uid ]]
}
