# shellcheck shell=bash disable=SC2154
# iproute2's `rdma`, beside what sysfs says.
# variants: default sanitize

port_file() {
	softhca run --host b -- cat "/sys/class/infiniband/mlx5_0/$1"
}

on_b() {
	softhca run --host b -- rdma "$@"
}

test_devices_and_links() {
	need rdma
	softhca up
	assert_matches "$(on_b dev)" "^0: mlx5_0: node_type ca fw $(port_file fw_ver) node_guid $(port_file node_guid) "
	assert_matches "$(on_b link)" "^link mlx5_0/1 .* lid $(($(port_file ports/1/lid))) sm_lid 1 lmc 0 state ACTIVE physical_state LINK_UP"
	assert_matches "$(on_b link show mlx5_1/1)" '^link mlx5_1/1 state ACTIVE physical_state LINK_UP netdev '
	softhca link b/mlx5_0/1 down
	assert_contains "$(on_b link show mlx5_0/1)" 'state DOWN physical_state DISABLED'
	softhca counter set b/mlx5_1/1 out_of_buffer 42
	assert_contains "$(on_b statistic show link mlx5_1/1)" ' out_of_buffer 42 '
	capture on_b dev set mlx5_0 name other
	assert_contains "$stderr" 'Operation not permitted'
}

test_every_adapter_of_a_host() {
	need rdma
	assert_equal "$(softhca run --private --topology fat-tree:2 --adapters 16 -- rdma link |
		grep -c 'state ACTIVE')" 16
}

has_qps() {
	[[ $(on_b resource show qp | grep -c 'state INIT') == "$1" ]]
}

test_xrc_objects() {
	need rdma ibv_xsrq_pingpong
	softhca up
	softhca run --host b -- ibv_xsrq_pingpong -d mlx5_0 -p 0 &
	wait_until has_qps 2
	assert_matches "$(on_b resource show qp)" 'type XRC_INI .* pid '$!
	assert_matches "$(on_b resource show qp)" 'type XRC_TGT .* pid '$!
	assert_matches "$(on_b resource show srq)" 'type XRC .* cqn [0-9]+ '
	assert_matches "$(softhca top --interval 0.01)" ' XRC_TGT .* ibv_xsrq_pingpong$'
	kill $!
}
