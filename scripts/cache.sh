# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# For scripts that keep packages, unpacked and never installed, in $PFQ_CACHE or else ~/.cache/pfq.

# shellcheck disable=SC2034 # for those scripts
readonly CACHE=${PFQ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pfq}

say() { echo "${0##*/}: $*" >&2; }
die() {
	say "$*"
	exit 1
}

# unpack FOLDER PACKAGE...
unpack() {
	local into=$1 deb
	shift

	rm -rf "$into"
	mkdir -p "$into"
	(cd "$into" && apt-get download -q -o APT::Sandbox::User="$(id -un)" "$@" >&2) ||
		die "cannot download $*: run 'apt-get update' and try again"
	for deb in "$into"/*.deb; do
		dpkg-deb -x "$deb" "$into"
		rm "$deb"
	done
}
