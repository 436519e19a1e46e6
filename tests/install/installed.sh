# shellcheck shell=bash disable=SC2154
# softhca as its users get it: installed, away from the checkout.
# variants: default
# shellcheck source=tests/install/common.sh
. "$ROOT/tests/install/common.sh"

# runs_the_demo PREFIX: as a user who is not root, and who has no other softhca.
runs_the_demo() {
	local user=(env -i PATH=/usr/bin:/bin) part

	need ibv_devinfo ibv_rc_pingpong ib_write_bw rping
	mkdir -p demo/examples/ethernet
	ln -s "$1/bin/softhca" demo
	cp "$BUILD"/examples/ethernet/{count_flow,spread_vxlan} demo/examples/ethernet
	cp -r "$ROOT/scripts" .
	if ((EUID == 0)); then
		need_other_users
		user=(as_uid "$unused_uid" "${user[@]}")
	fi
	assert_matches "$("${user[@]}" demo/softhca --version)" '^softhca [0-9]'
	for part in verbs ethernet noisy-cable; do
		"${user[@]}" "scripts/demo-$part" demo
	done >output
	assert_matches "$(<output)" 'state:.*PORT_ACTIVE'
	assert_matches "$(<output)" '^1000 iters in '
	assert_contains "$(<output)" PortFECCorrectedSymbolCtr
	assert_matches "$(<output)" '^ 65536 +10000 '
	assert_contains "$(demo/softhca run --private printenv LD_PRELOAD)" "$1/lib"
}

# has_no_dead_links DIRECTORY: in its Markdown pages.
has_no_dead_links() {
	local links page target

	links=$(grep -roE --include '*.md' '\]\([^):#]+[)#]' "$1")
	while IFS=: read -r page target; do
		[[ -e ${page%/*}/${target:2:-1} ]] || fail "$page links to ${target:2:-1}"
	done <<<"$links"
}

test_debian_package() {
	local package field

	need dpkg-deb dpkg-shlibdeps jq meson scdoc
	[[ -w $BUILD ]] || skip 'meson cannot write its log'
	package=$("$ROOT/scripts/package" "$BUILD" .)
	assert_equal "softhca $(dpkg-deb -f "$package" Version)" "$(softhca --version)"
	field=$(dpkg-deb -f "$package" Depends)
	assert_matches "$field" '^libc6 .*libncursesw6 .*libpcap.*ibverbs-providers'
	dpkg-checkbuilddeps -I -d "$field" /dev/null

	dpkg-deb --extract "$package" root
	assert_matches "$(<root/usr/share/doc/softhca/copyright)" 'contains jansson'
	assert_matches "$(<root/usr/share/doc/softhca/copyright)" 'Eric Biggers'
	assert_matches "$(zcat root/usr/share/man/man1/softhca.1.gz)" '^\.TH "?softhca'
	zcmp root/usr/share/doc/softhca/changelog.gz "$ROOT/CHANGELOG.md"
	has_no_dead_links root/usr/share/doc/softhca
	[[ -f root/usr/share/bash-completion/completions/softhca ]]
	runs_the_demo "$SCRATCH/root/usr"
}

# It builds what is committed, without optimizing, because that is quick.
# timeout: 300
test_clone_installed_and_moved() {
	need git meson
	git -C "$ROOT" rev-parse --git-dir &>/dev/null ||
		skip 'this is not a git checkout of ours'
	git clone -q --depth 1 "file://$ROOT" clone
	meson setup clone clone/build --prefix "$SCRATCH/first" --libdir lib64 \
		-Ddeveloper=false -Dbuildtype=plain -Db_lto=false >/dev/null
	meson install -C clone/build --quiet
	rm -rf clone
	mv first moved
	has_no_dead_links moved/share/doc/softhca
	runs_the_demo "$SCRATCH/moved"
}
