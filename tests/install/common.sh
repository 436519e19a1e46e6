# shellcheck shell=bash
# Shared by the cases in this folder.

# An id that nobody has. Another case's differs, because its shell's PID does.
unused_uid=$((2000000 + 2 * $$))

# as_uid UID COMMAND...: only root can.
as_uid() {
	setpriv "--reuid=$1" "--regid=$1" --clear-groups "${@:2}"
}

# Skip the case unless as_uid works, and let other users see $SCRATCH.
need_other_users() {
	need setpriv
	as_uid "$unused_uid" true 2>/dev/null || skip 'cannot change user'
	chmod a+x "$SCRATCH/.."
	chmod -R a+rX "$SCRATCH"
}
