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

# The modules that use this one, as mlx5_ib does mlx5_core, in an order in which they can be unloaded.
holders_of() {
	local holder

	for holder in "/sys/module/$1/holders"/*; do
		[ -e "$holder" ] || continue
		holders_of "${holder##*/}"
		echo "${holder##*/}"
	done | awk '!seen[$0]++'
}

# Lists in $unloaded the holders that went, last first, also if it fails.
unload_with_holders() {
	local module

	for module in $(holders_of "$1"); do
		rmmod "$module" || return 1
		unloaded=("$module" "${unloaded[@]}")
	done
	[ ! -e "/sys/module/$1" ] || rmmod "$1"
}

# It goes to the end even if that cuts off the terminal that it was started from.
reload() (
	local device port module holders were_up=() unloaded=() status=0

	for device in $(devices_of "$1"); do
		((!($(<"/sys/class/net/$device/flags") & 1))) || were_up+=("$(realpath "/sys/class/net/$device/..")")
	done
	modprobe --show-depends "$1" >/dev/null 2>&1 ||
		die "this kernel has no other $1, so the running one stays until the next boot"
	holders=$(holders_of "$1" | xargs)
	for module in $holders; do
		modprobe --show-depends "$module" >/dev/null 2>&1 ||
			die "$module holds $1 and could not be loaded again, so $1 switches at the next boot"
	done
	say "reloading $1${holders:+, and with it $holders}"
	trap '' HUP INT PIPE TERM
	set +e
	if unload_with_holders "$1"; then
		"$HERE/load-driver" "$1" || status=$?
	else
		say "$1 cannot be unloaded, so it switches at the next boot"
		status=1
	fi
	for module in "${unloaded[@]}"; do
		modprobe "$module" && continue
		say "$module did not load again; 'dmesg' says why"
		status=1
	done
	! command -v udevadm >/dev/null || udevadm settle --timeout=30
	for port in "${were_up[@]}"; do
		for device in "$port"/*; do
			[ ! -e "$device" ] || ip link set dev "${device##*/}" up || status=$?
		done
	done
	return $status
)
