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
		die "'$driver' is not a folder, and no package tells which source Linux $kernel is from; give --linux-source, for example with its source RPM"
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

unpack_source_rpm() {
	command -v rpm2cpio >/dev/null || die "reading $linux_source needs rpm2cpio; install rpm"
	mkdir -p "$work/package"
	rpm2cpio "$linux_source" | cpio --quiet -idu -D "$work/package" || die "$linux_source is not a whole source RPM"
}

# Sets $linux_source to the kernel in that folder, which has a source RPM's files or is rpmbuild's own.
# RHEL's tarball is the whole source. Others patch theirs, which only 'rpmbuild -bp' can do rightly.
look_into_rpm_tree() {
	local found patches

	mapfile -t found < <(find "$1/" -maxdepth 7 -path '*/drivers/net/loopback.c' | sed 's|/drivers/net/loopback.c$||')
	if [ ${#found[@]} = 0 ]; then
		mapfile -t found < <(find "$1/" -maxdepth 2 -regextype egrep -regex '.*/linux-[0-9][^/]*\.tar\.(gz|bz2|xz|zst)')
		patches=$(find "$1/" -maxdepth 2 -name '*.patch' -size +0 -printf '%f ')
		[ ${#found[@]} = 0 ] || [ -z "$patches" ] ||
			die "$linux_source has patches to apply (${patches% }); run 'rpmbuild -bp' on its spec file, and name rpmbuild's folder"
	fi
	[ ${#found[@]} != 0 ] || die "$linux_source has neither a kernel's drivers/net nor a tarball of Linux"
	[ ${#found[@]} = 1 ] || die "$linux_source has several kernels; name the one for Linux $kernel: ${found[*]}"
	linux_source=${found[0]}
}

# Sets $tree to a folder that has the kernel's drivers/net. Unpacking takes a while,
# so all of that is kept for the next driver.
unpack_linux() {
	tree=$work/linux
	[ ! -e "$tree/ready" ] || return 0
	[ -n "$linux_source" ] || find_linux_source
	[ -e "$linux_source" ] || die "there is no kernel source at $linux_source"
	if [[ $linux_source == *.rpm ]]; then
		unpack_source_rpm
		look_into_rpm_tree "$work/package"
	elif [ -d "$linux_source" ] && [ ! -d "$linux_source/drivers/net" ]; then
		look_into_rpm_tree "$linux_source"
	fi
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
