# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Makes a rebuilt driver the one that loads, on this kernel and on later ones, and undoes that.
# The stock module stays in its place: DKMS's folder only comes first in modprobe's search.

readonly UNITS=/etc/systemd/system

package_of() { echo "pfq-omatic-$1"; }
source_of() { echo "/usr/src/$(package_of "$1")-1"; }
unit_of() { echo "$(package_of "$1").service"; }
override_of() { echo "/usr/share/dkms/modules_to_force_install/$(package_of "$1")"; }

registered() {
	local folder

	for folder in /usr/src/pfq-omatic-*-1; do
		[ ! -e "$folder/dkms.conf" ] || basename "${folder#/usr/src/pfq-omatic-}" -1
	done
}

# rebuilt_for KERNEL DRIVER
rebuilt_for() { [[ ,$(modinfo -k "$1" -F depends "$2" 2>/dev/null), == *,pfq,* ]]; }

write_dkms_conf() {
	local module n=0

	cat <<END
PACKAGE_NAME="$(package_of "$main")"
PACKAGE_VERSION="1"
BUILD_DEPENDS[0]="pfq"
MAKE[0]="./dkms-hook build \$kernelver \$kernel_source_dir $1 ${modules[*]}"
PRE_INSTALL="dkms-hook before \$kernelver $(package_of "$main") ${modules[*]}"
POST_INSTALL="dkms-hook after \$kernelver $(package_of "$main") ${modules[*]}"
CLEAN="true"
AUTOINSTALL="yes"
NO_WEAK_MODULES="yes"
# As pfq's own dkms.conf does, since a missing dependency would fail the kernel's installation.
if grep -qsx CONFIG_PREEMPT_RT=y "/lib/modules/\$(unset kernelver && echo "\$kernelver")/build/.config"; then
	AUTOINSTALL=""
fi
# Likewise in the middle of an upgrade of PFQ, at the end of which catch-up builds the driver.
compgen -G '/var/lib/dkms/pfq/*/source' >/dev/null || AUTOINSTALL=""
END
	for module in "${modules[@]}"; do
		printf '%s\n' "BUILT_MODULE_NAME[$n]=\"$module\"" "DEST_MODULE_LOCATION[$((n++))]=\"/updates/dkms\""
	done
}

# A rule for modprobe could not do this: it is not reached if pfq.ko is what fails.
write_unit() {
	cat <<END
[Unit]
Description=Load the stock $main if the rebuilt one does not load
DefaultDependencies=no
Wants=network-pre.target
Before=network-pre.target sysinit.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=$HERE/load-driver $main
END
}

register() {
	local folder from=$driver

	folder=$(source_of "$main")
	mkdir -p "$folder" "$(dirname "$(override_of "$main")")" $UNITS/sysinit.target.wants
	if [ -d "$driver" ]; then
		cp -rL "$driver" "$folder/vendor"
		from=./vendor
	fi
	ln -s "$HERE/dkms-hook" "$folder"
	write_dkms_conf "$from" >"$folder/dkms.conf"
	# DKMS would not replace a module by one of the same version.
	echo "$(package_of "$main")_version-override" >"$(override_of "$main")"
	write_unit >"$UNITS/$(unit_of "$main")"
	ln -sf "../$(unit_of "$main")" $UNITS/sysinit.target.wants
	dkms add "$(package_of "$main")/1" >/dev/null
}

# Prints the kernels that had the driver.
unregister() {
	local package copies release

	package=$(package_of "$1")
	# These are left if DKMS was interrupted while it had the stock driver in its archive.
	for copies in $(compgen -G "/var/lib/dkms/$package/1/*/stock"); do
		release=$(basename "${copies%/stock}")
		"$HERE/dkms-hook" put_back "$release" "$package" || die "cannot put the stock $1 back for Linux $release"
		depmod "$release"
	done
	dkms status "$package/1" | awk -F', ' 'NF > 2 { print $2 }'
	[ -z "$(dkms status "$package/1")" ] || dkms remove "$package/1" --all >/dev/null ||
		die "DKMS could not remove $package, so the rebuilt $1 stays"
	rm -rf "$(source_of "$1")"
	rm -f "$(override_of "$1")" $UNITS{,/sysinit.target.wants}/"$(unit_of "$1")"
	rmdir --ignore-fail-on-non-empty "$(dirname "$(override_of "$1")")" 2>/dev/null || true
}

# That one, and those that have been installed since and wait for a reboot.
kernels_from() {
	{ echo "$1" && dkms status pfq | awk -F', ' '/: installed/ { print $2 }'; } | sort -uV | sed -n "/^$1\$/,\$p"
}

need_system() {
	[ "$(id -u)" = 0 ] || die "this changes the system; run it as root"
	command -v dkms >/dev/null || die "DKMS is missing; install pfq-dkms"
}

install_driver() {
	local module release modules=() releases

	[ -d "$driver" ] || [ -z "$reloading" ] || confirm_reload "${driver//-/_}"
	[ ! -e "$HERE/../../kernel/Kbuild" ] || die "DKMS would come to depend on this checkout; install PFQ, and run that pfq-omatic"
	need_system
	output=$work/built/$kernel
	build_driver >&2
	for module in "$output"/*.ko; do
		modules+=("$(basename "$module" .ko)")
	done
	main=${main//-/_}
	[ ! -d "$driver" ] || [ -z "$reloading" ] || confirm_reload "$main"

	for module in "${modules[@]}"; do
		[ -e "$(source_of "$main")" ] || [ -z "$(compgen -G "/var/lib/dkms/*/kernel-*/module/$module.ko*")" ] ||
			die "another DKMS package has installed $module, and would lose it; remove that one first ('dkms status')"
	done
	[ "$kernel" != "$(uname -r)" ] || modprobe pfq ||
		die "the pfq module does not load, so nothing was changed; under Secure Boot, enrol DKMS's key"

	releases=$({ unregister "$main" && kernels_from "$kernel"; } | sort -uV)
	register
	for release in $releases; do
		PFQ_OMATIC_BUILT=$work/built dkms install "$(package_of "$main")/1" -k "$release" >"$work/dkms.log" 2>&1 ||
			cat "$work/dkms.log" >&2
		if rebuilt_for "$release" "$main"; then
			say "Linux $release has the rebuilt $main"
		elif [ "$release" = "$kernel" ]; then
			unregister "$main" >/dev/null
			# shellcheck disable=SC2086
			"$HERE/renew-initramfs" $releases
			die "DKMS did not install $main, so the stock driver stays"
		else
			say "warning: $main was not rebuilt for Linux $release, which will load the stock driver"
		fi
	done
	# shellcheck disable=SC2086 # a word for each
	"$HERE/renew-initramfs" $releases

	[ -n "$reloading" ] || return 0
	reload "$main"
	is_rebuilt_now "$main" || die "the rebuilt $main did not load; 'dmesg' says why"
}

# With no driver named, every one.
restore_drivers() {
	local name names releases=''

	names=${driver:-$(registered)}
	names=${names//-/_}
	for name in $names; do
		[ -e "$(source_of "$name")" ] || is_rebuilt_now "$name" || die "$name is already the stock driver"
		[ -z "$reloading" ] || ! is_rebuilt_now "$name" || confirm_reload "$name"
	done
	for name in $names; do
		[ -e "$(source_of "$name")" ] || continue
		need_system
		releases+=" $(unregister "$name")"
		say "the stock $name is back"
	done
	# shellcheck disable=SC2046,SC2086 # a word for each
	"$HERE/renew-initramfs" $(printf '%s\n' $releases | sort -u)
	for name in $names; do
		[ -z "$reloading" ] || ! is_rebuilt_now "$name" || reload "$name"
	done
}
