# shellcheck shell=bash disable=SC2154
# docs/limits.md against the product.
# variants: default

# stated WHAT: the figure in the row that starts so.
stated() {
	grep -F "| $1" "$ROOT/docs/limits.md" | cut -d '|' -f 3 | tr -d ' ,'
}

test_the_device_reports_what_is_stated() {
	local report rows name value

	need ibv_devinfo
	report=$(softhca run --private -- ibv_devinfo -v -d mlx5_1)
	# shellcheck disable=SC2016 # These are Markdown's quotes.
	rows=$(sed -nE 's/,//g; s/.*\(`(max_\w+)`\) \| ([0-9]+) .*/\1 \2/p' \
		"$ROOT/docs/limits.md")
	assert_contains "$rows" max_qp
	while read -r name value; do
		assert_matches "$report" "\\b$name:\\s+$value\$"
	done <<<"$rows"
}

# too_large WHAT TOPOLOGY: a size that nothing could build is refused by name.
too_large() {
	assert_status 2 softhca up --topology "$2"
	assert_contains "$stderr" "at most $(stated "$1") "
}

test_fabrics_stop_where_stated() {
	local name

	too_large LIDs fat-tree:99999999
	too_large switches torus:21x21x21
	too_large 'cables on a route' torus:999x999x999
	assert_status 2 softhca up --topology fat-tree:4 --adapters 1000
	assert_contains "$stderr" "1 to $(stated adapters),"
	name=$(printf "%0$(stated 'length of')d" 0)
	softhca run --fabric "$name" --host "h${name:1}" true
	assert_status 2 softhca run --fabric "${name}0" true
}
