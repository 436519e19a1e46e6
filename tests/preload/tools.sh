# shellcheck shell=bash
# The emulated /sys and /dev, as stock tools see them.
# shellcheck disable=SC2154 # lib.sh sets stdout and stderr.
# fabric: private
# variants: default rdma-core sanitize

class=/sys/class/infiniband
port=$class/mlx5_0/ports/1

test_ls() {
	assert_equal "$(ls $class)" $'mlx5_0\nmlx5_1'
	assert_matches "$(ls /sys/class)" '^infiniband_verbs$'
	assert_matches "$(ls /sys/class)" '^net$'
	assert_matches "$(cd /dev && ls)" '^infiniband$'
	assert_status 0 ls -la $port /dev/infiniband
	assert_equal "$stderr" ''
	assert_matches "$stdout" '^-r--r--r-- .* 4096 .* state$'
	assert_matches "$stdout" '^crw-rw-rw- .* 231, 193 .* uverbs1$'
}

test_attributes() {
	local roce=$class/mlx5_1/ports/1

	assert_equal "$(cat $port/{state,phys_state,link_layer,pkeys/0})" \
		$'4: ACTIVE\n5: LinkUp\nInfiniBand\n0xffff'
	assert_matches "$(<$port/rate)" '^[0-9]+ Gb/sec \(4X [A-Z]DR\)$'
	assert_equal "$(<$port/gids/0)" \
		"fe80:0000:0000:0000:$(<$class/mlx5_0/node_guid)"
	assert_matches "$(<$port/gids/1)" '^(0000:){7}0000$'
	assert_equal "$(cat $roce/gid_attrs/{types/0,types/3,ndevs/3})" \
		$'IB/RoCE v1\nRoCE v2\nlo'
	assert_status 1 cat $roce/gid_attrs/types/4
	assert_contains "$stderr" 'Invalid argument'
	assert_equal "$(<$class/mlx5_0/device/modalias)" \
		pci:v000015B3d00001017sv000015B3sd00000001bc02sc07i00
}

test_counters_are_live() {
	local tcp server

	need ibv_rc_pingpong
	assert_equal "$(<$port/counters/port_xmit_packets)" 0
	tcp=$(free_port)
	ibv_rc_pingpong -d mlx5_0 -p "$tcp" -n 10 &
	server=$!
	wait_until is_listening "$tcp"
	softhca run --host other -- \
		ibv_rc_pingpong -d mlx5_0 -p "$tcp" -n 10 127.0.0.1
	wait $server
	(($(<$port/counters/port_xmit_packets) >= 10))
}

test_files_are_read_only() {
	assert_status 1 tee $port/lid </dev/null
	assert_contains "$stderr" 'Permission denied'
	cp $port/state copy
	assert_equal "$(<copy)" '4: ACTIVE'
}

test_spellings() {
	assert_equal "$(cat /sys//class/./infiniband/mlx5_0//node_type)" '1: CA'
	assert_equal "$(cd /sys && cat class/infiniband/mlx5_0/hca_type)" MT4119
	assert_equal "$(readlink -f $port/../1/./lid)" $port/lid
	assert_equal "$(ls $class/../net)" "$(ls /sys/class/net)"
	assert_equal "$(echo /sys/cl*/infini*/*/ports/*/lid)" \
		"$port/lid $class/mlx5_1/ports/1/lid"
}

test_a_child_inherits_the_directory() {
	cd $port || return
	assert_equal "$(cat state)" '4: ACTIVE'
	assert_equal "$(env pwd -P)" $port
	assert_equal "$(sh -c 'cd ../.. && cat node_type')" '1: CA'
	cd ../../../.. || return
	assert_equal "$(env pwd -P)" /sys/class
}

test_find_and_grep() {
	assert_equal "$(find $port/pkeys -type f | wc -l)" 128
	assert_equal "$(find /dev/infiniband -type c | wc -l)" 7
	assert_equal "$(find /sys/class -name link_layer -execdir cat {} \;)" \
		$'InfiniBand\nEthernet'
	capture grep -r ACTIVE $class/mlx5_0
	assert_equal "$stdout" "$port/state:4: ACTIVE"
	assert_equal "$(grep -v 'gid_attrs.*Invalid argument' <<<"$stderr")" ''
}

test_similar_paths_are_ordinary() {
	mkdir -p sys/class/infiniband
	echo real >sys/class/infiniband/file
	assert_equal "$(cat "$PWD"/sys/class/infiniband/*)" real
	assert_equal "$(grep -r real sys)" sys/class/infiniband/file:real
}

test_python() {
	need python3
	python3 - <<-'END'
		import glob, os, pathlib, subprocess
		top = "/sys/class/infiniband"
		assert os.listdir(top) == ["mlx5_0", "mlx5_1"]
		assert "infiniband" in os.listdir("/sys/class")
		assert len(glob.glob(top + "/*/ports/1/gids/*")) == 8 + 256
		assert sum("out_of_buffer" in f for _, _, f in os.walk(top)) == 2
		assert sum("lid" in f for _, _, f, _ in os.fwalk(top)) == 2
		path = pathlib.Path(top, "mlx5_1/ports/../node_type").resolve()
		assert path.read_text() == "1: CA\n"
		assert subprocess.check_output(["ls"], cwd=top) == b"mlx5_0\nmlx5_1\n"
		assert not os.path.exists("mlx5_0")
	END
}

test_ibstat() {
	PATH+=:/usr/sbin
	need ibstat
	assert_status 0 ibstat mlx5_0
	assert_contains "$stdout" 'CA type: MT4119'
	assert_contains "$stdout" 'State: Active'
}

test_ucx_offers_its_verbs_transports() {
	need ucx_info
	assert_status 0 ucx_info -d
	assert_contains "$stdout" 'Transport: rc_verbs'
	assert_contains "$stdout" 'Transport: ud_verbs'
	assert_lacks "$stdout" 'Transport: rc_mlx5'
}

test_nothing_without_a_fabric() {
	assert_status 2 env SOFTHCA_FABRIC_DIR="$SCRATCH/none" ls $class
	assert_contains "$stderr" 'No such file or directory'
}

test_real_devices_are_hidden() {
	unshare -rm mount -t tmpfs none /sys/class 2>/dev/null ||
		skip 'cannot mount in a user namespace'
	# As its own user again, or the fabric's directory would be refused.
	# shellcheck disable=SC2016
	assert_status 0 unshare -mc --keep-caps sh -ec '
		mount -t tmpfs none /sys/class
		LD_PRELOAD= mkdir -p /sys/class/infiniband/real0 \
			/sys/class/infiniband_cm /sys/class/other
		test ! -e /sys/class/infiniband_cm
		echo /sys/class/* /sys/class/infiniband/*
		SOFTHCA_FABRIC_DIR=$PWD/none ls /sys/class'
	assert_lacks "$stdout" real0
	assert_lacks "$stdout" infiniband_cm
	assert_contains "$stdout" "/sys/class/other $class/mlx5_0"
	assert_equal "${stdout#*$'\n'}" other
}

test_the_library_exports_only_libc_names() {
	local library=$BUILD/libsofthca.so libc

	need nm
	[[ -z ${SOFTHCA_TEST_SANITIZER:-} ]] || skip 'sanitizers add their own'
	libc=$(ldd "$library" | awk '/libc\.so/ { print $3 }')
	exports() {
		nm -D --defined-only "$1" | awk '{ print $3 }' | sed 's/@.*//'
	}
	# An old glibc lacks the calls in the last pattern.
	assert_equal "$(exports "$library" | grep -vxFf <(exports "$libc") |
		grep -Ev '^(close_range|closefrom|[fl]?stat(at)?(64)?)$')" \
		__asan_default_options
}
