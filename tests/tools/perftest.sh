# shellcheck shell=bash
# perftest's ib_{send,write,read,atomic}_{lat,bw}, on both devices, with each
# option that the program accepts.

# shellcheck source=tests/tools/two_hosts.sh
. "$ROOT/tests/tools/two_hosts.sh"

# For UD, whose messages are one packet each.
readonly MTU=1024

# Elsewhere /proc/cpuinfo has no frequency for perftest to fall back on.
if [[ $HOSTTYPE == x86_64 ]]; then
	preload=${LD_PRELOAD:+$LD_PRELOAD:}$BUILD/tests/tools/libstepping_clock.so
else
	preload=${LD_PRELOAD:-}
fi

# Print the sizes that the program, with `options`, is to report.
expected_sizes() {
	local size largest=$((1 << 23))

	case "$1 $options" in
	*' -a '*)
		[[ $options != *' UD '* ]] || largest=$MTU
		for ((size = 2; size <= largest; size *= 2)); do
			echo "$size"
		done
		;;
	ib_atomic_*) echo 8 ;;
	*_lat\ *) echo 2 ;;
	*' UD '*) echo "$MTU" ;;
	*) echo 65536 ;;
	esac
}

# Print "SIZE ITERATIONS" for each row whose fifth figure, a typical latency or
# a message rate, is a positive number.
result_rows() {
	awk '$1 ~ /^[0-9]+$/ && $5 ~ /^[0-9.]+$/ && $5 > 0 { print $1, $2 }'
}

# check_perftest PROGRAM [OPTION]...
check_perftest() {
	local options=" ${*:2} " extra=() iterations=200 messages size
	local rows='' bytes=0 to_server=0 to_client=0

	[[ $options != *' -a '* ]] || iterations=5
	messages=$iterations
	[[ ! $options =~ \ -q\ ([0-9]+) ]] || messages=$((messages * BASH_REMATCH[1]))
	for size in $(expected_sizes "$1"); do
		rows+="$size $messages"$'\n'
		bytes=$((bytes + size * messages))
	done
	case "$1 $options" in
	*' -b '* | ib_send_lat* | ib_write_lat* | ib_atomic_*)
		to_server=$bytes to_client=$bytes
		;;
	ib_read_*) to_client=$bytes ;;
	*) to_server=$bytes ;;
	esac

	[[ $options != *' UD '* ]] || extra+=(-m "$MTU")
	[[ $device == mlx5_0 ]] || extra+=(-x "$ROCE_GID_INDEX")
	LD_PRELOAD=$preload between_hosts "$to_server" "$to_client" \
		"$@" -d "$device" -F -n "$iterations" "${extra[@]}"
	assert_equal "$(result_rows <<<"$client_output")" "${rows%$'\n'}"
}

perftest() {
	on_both_devices check_perftest "$@"
}

test_send_lat() { perftest ib_send_lat; }
test_send_lat_all_sizes() { perftest ib_send_lat -a; }
test_send_lat_events() { perftest ib_send_lat -e; }
test_send_lat_uc() { perftest ib_send_lat -c UC; }
test_send_lat_ud() { perftest ib_send_lat -c UD; }
test_send_lat_ud_all_sizes() { perftest ib_send_lat -c UD -a; }
test_send_lat_srq() { perftest ib_send_lat --use-srq; }
test_send_lat_old_post_send() { perftest ib_send_lat --use_old_post_send; }

test_send_bw() { perftest ib_send_bw; }
test_send_bw_all_sizes() { perftest ib_send_bw -a; }
test_send_bw_events() { perftest ib_send_bw -e; }
test_send_bw_bidirectional() { perftest ib_send_bw -b; }
test_send_bw_16_qps() { perftest ib_send_bw -q 16; }
test_send_bw_uc() { perftest ib_send_bw -c UC; }
test_send_bw_ud() { perftest ib_send_bw -c UD; }
test_send_bw_srq() { perftest ib_send_bw --use-srq; }
test_send_bw_srq_16_qps() { perftest ib_send_bw --use-srq -q 16; }
test_send_bw_old_post_send() { perftest ib_send_bw --use_old_post_send; }

test_write_lat() { perftest ib_write_lat; }
test_write_lat_all_sizes() { perftest ib_write_lat -a; }
test_write_lat_uc() { perftest ib_write_lat -c UC; }
test_write_lat_old_post_send() { perftest ib_write_lat --use_old_post_send; }

test_write_bw() { perftest ib_write_bw; }
test_write_bw_all_sizes() { perftest ib_write_bw -a; }
test_write_bw_bidirectional() { perftest ib_write_bw -b; }
test_write_bw_16_qps() { perftest ib_write_bw -q 16; }
test_write_bw_uc() { perftest ib_write_bw -c UC; }
test_write_bw_old_post_send() { perftest ib_write_bw --use_old_post_send; }

test_read_lat() { perftest ib_read_lat; }
test_read_lat_all_sizes() { perftest ib_read_lat -a; }
test_read_lat_events() { perftest ib_read_lat -e; }
test_read_lat_old_post_send() { perftest ib_read_lat --use_old_post_send; }

test_read_bw() { perftest ib_read_bw; }
test_read_bw_all_sizes() { perftest ib_read_bw -a; }
test_read_bw_events() { perftest ib_read_bw -e; }
test_read_bw_bidirectional() { perftest ib_read_bw -b; }
test_read_bw_16_qps() { perftest ib_read_bw -q 16; }
test_read_bw_old_post_send() { perftest ib_read_bw --use_old_post_send; }

test_atomic_lat() { perftest ib_atomic_lat; }
test_atomic_lat_compare_and_swap() { perftest ib_atomic_lat -A CMP_AND_SWAP; }
test_atomic_lat_events() { perftest ib_atomic_lat -e; }
test_atomic_lat_old_post_send() { perftest ib_atomic_lat --use_old_post_send; }

test_atomic_bw() { perftest ib_atomic_bw; }
test_atomic_bw_compare_and_swap() { perftest ib_atomic_bw -A CMP_AND_SWAP; }
test_atomic_bw_events() { perftest ib_atomic_bw -e; }
test_atomic_bw_bidirectional() { perftest ib_atomic_bw -b; }
test_atomic_bw_16_qps() { perftest ib_atomic_bw -q 16; }
test_atomic_bw_old_post_send() { perftest ib_atomic_bw --use_old_post_send; }

# perftest names its domains by fixed files, which it leaves behind.
perftest_xrc() {
	local file

	for file in /tmp/xrc_domain{,_server,_client}; do
		[[ ! -e $file || -r $file ]] || skip "$file is another user's"
	done
	perftest "$1" -c XRC
}

test_send_bw_xrc() { perftest_xrc ib_send_bw; }
test_write_bw_xrc() { perftest_xrc ib_write_bw; }
test_read_bw_on_demand() { perftest ib_read_bw --odp; }
