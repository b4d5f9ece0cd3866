# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Finds the source of a kernel's own drivers. It must be of the very version that the headers
# are: a later one of the same series can disagree with them about a structure.

# In a kernel upgrade, DKMS runs when the headers are no more than unpacked.
installed_version() {
	dpkg-query -W -f '${db:Status-Status} ${Version}\n' "$1" 2>/dev/null | awk '$1 !~ /^(not-installed|config-files)$/ { print $2 }' || true
}

# Sets $linux_source.
find_linux_source() {
	local version package tarballs=/usr/src

	linux_source=$(realpath -m "/lib/modules/$kernel/source")
	[ ! -e "$linux_source/drivers/net/loopback.c" ] || return 0

	version=$(installed_version "linux-headers-$kernel")
	[ -n "$version" ] ||
		die "'$driver' is not a folder, and no package tells which source Linux $kernel is from; give --linux-source"
	package=linux-source-$(cut -d. -f1,2 <<<"$kernel")
	! apt-cache show "$package.0" >/dev/null 2>&1 || package=$package.0 # Ubuntu's name

	if [ "$(installed_version "$package")" != "$version" ]; then
		say "downloading $package $version"
		(cd "$work" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package=$version" >&2) ||
			die "cannot get $package $version; run 'apt-get update', upgrade the kernel if apt no longer has its source, or give --linux-source"
		dpkg-deb -x "$work/$package"_*.deb "$work/package"
		rm "$work/$package"_*.deb
		tarballs=$work/package/usr/src
	fi
	linux_source=$(compgen -G "$tarballs/$package.tar.*")
}

# Sets $tree to a folder that has the kernel's drivers/net. Unpacking takes a while,
# so all of that is kept for the next driver.
unpack_linux() {
	tree=$work/linux
	[ ! -e "$tree/ready" ] || return 0
	[ -n "$linux_source" ] || find_linux_source
	[ -e "$linux_source" ] || die "there is no kernel source at $linux_source"
	if [ -d "$linux_source" ]; then
		tree=$(realpath "$linux_source")
		return
	fi
	say "unpacking the network drivers of $(basename "$linux_source")"
	mkdir -p "$tree"
	XZ_OPT=-T0 tar -xf "$linux_source" -C "$tree" --strip-components=1 \
		--wildcards --no-wildcards-match-slash '*/drivers/net'
	touch "$tree/ready"
}
