# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Swaps the driver under running devices.

driver_of() { basename "$(readlink "/sys/class/net/$1/device/driver/module")"; }

devices_of() {
	local device

	for device in /sys/class/net/*; do
		[ "$(driver_of "${device##*/}")" != "$1" ] || echo "${device##*/}"
	done
}

# rests_on DEVICE DRIVER, as a VLAN, a bond or a bridge may
rests_on() {
	local lower

	[ "$(driver_of "$1")" != "$2" ] || return 0
	for lower in "/sys/class/net/$1"/lower_*; do
		if [ -e "$lower" ] && rests_on "${lower##*/lower_}" "$2"; then return 0; fi
	done
	return 1
}

default_route_devices() {
	local family

	for family in -4 -6; do
		ip -o "$family" route show table all default 2>/dev/null || true
	done | awk '{ for (i = 1; i < NF; i++) if ($i == "dev") print $(i + 1) }' | sort -u
}

confirm_reload() {
	local device answer

	for device in $(default_route_devices); do
		rests_on "$device" "$1" || continue
		say "warning: $device carries the default route. Reloading $1 removes its addresses and routes," \
			"and this host is cut off until its network manager brings them back"
		[ -z "$yes" ] || return 0
		[ -t 0 ] || die "nothing was changed; give --no-reload to switch at the next boot, or --yes"
		read -r -p "Reload $1? [y/N] " answer || true
		[[ ${answer,,} =~ ^y(es)?$ ]] || die "nothing was changed; --no-reload switches at the next boot"
		return 0
	done
}

is_rebuilt_now() { [ -e "/sys/module/pfq/holders/$1" ]; }

# It goes to the end even if that cuts off the terminal that it was started from.
reload() (
	local device port were_up=() status=0

	for device in $(devices_of "$1"); do
		((!($(<"/sys/class/net/$device/flags") & 1))) || were_up+=("$(realpath "/sys/class/net/$device/..")")
	done
	modprobe --show-depends "$1" >/dev/null 2>&1 ||
		die "this kernel has no other $1, so the running one stays until the next boot"
	say "reloading $1"
	trap '' HUP INT PIPE TERM
	[ ! -e "/sys/module/$1" ] || rmmod "$1" || die "$1 cannot be unloaded, so it switches at the next boot"
	"$HERE/load-driver" "$1" || status=$?
	! command -v udevadm >/dev/null || udevadm settle --timeout=30 || true
	for port in "${were_up[@]}"; do
		for device in "$port"/*; do
			[ ! -e "$device" ] || ip link set dev "${device##*/}" up || status=$?
		done
	done
	return $status
)
