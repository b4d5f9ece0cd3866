# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The two real ports of tests/bench/hardware, $NEAR and $FAR: their settings, and putting those back.

undo=() # commands, in the order of the changes
affinities=() # of the interrupts of $NEAR

has_link() { [ "$(<"/sys/class/net/$1/operstate")" = up ]; }

check_port() {
	[[ -n $1 && -e /sys/class/net/$1/device ]] || die "'$1' is not a NIC; give IFACE and PEER, two ports with a cable between"
	[[ -z $(ip -brief address show dev "$1" scope global | awk '{ print $3 }') && ! -e /sys/class/net/$1/master ]] ||
		die "$1 has an address or a master, and the benchmark would disturb its users"
	has_link "$1" || die "$1 has no link"
}

await_links() {
	for _ in {1..300}; do
		! { has_link "$NEAR" && has_link "$FAR"; } || return 0
		sleep 0.1
	done
	die "the link has not come back in 30 seconds"
}

# PFQ's XDP program outlasts its last group, and would keep another out or add to its cost.
await_no_xdp() {
	for _ in {1..200}; do
		[[ $(ip link show dev "$NEAR") == *prog/xdp* ]] || return 0
		sleep 0.2
	done
	echo "bench: $NEAR has an XDP program; stop what attached it" >&2
	return 1
}

# setting OPTION NAME [head]: what ethtool shows for $NEAR, or nothing. With 'head', the most it can be.
setting() {
	{ ethtool "$1" "$NEAR" 2>/dev/null || :; } | awk -v name="$2:" '$1 == name && $2 != "n/a" { print $2 }' | "${3:-tail}" -n 1
}

# pci_folder PORT. A virtio NIC's PCI function is the device above it.
pci_folder() {
	local folder=/sys/class/net/$1/device

	[ -e "$folder/local_cpulist" ] || folder+=/..
	echo "$folder"
}

affinity_files() {
	find "$(pci_folder "$NEAR")/msi_irqs" -type f -printf '/proc/irq/%f/smp_affinity_list\n' 2>/dev/null | sort -V
}

napi_threads() { grep -lsF "napi/$NEAR-" /proc/[0-9]*/comm | cut -d/ -f3 || :; }

# use_napi_threads 0|1. The threads of this port run ahead of other tasks, as a softirq does.
use_napi_threads() {
	local task

	echo "$1" >"/sys/class/net/$NEAR/threaded"
	for task in $(napi_threads); do
		if [ "$1" = 1 ]; then chrt -f -p 50 "$task"; else chrt -o -p 0 "$task"; fi
	done
}

# A driver that has no combined channels keeps what it has.
use_queues() {
	[[ $(setting -l Combined) =~ ^(|0|$1)$ ]] || ethtool -L "$NEAR" combined "$1"
}

# tune PATTERN [OPTION]...: those cures of pfq tune that match.
tune() {
	pfq tune --dry-run "$NEAR" "${@:2}" 2>/dev/null | { grep -E "$1" || :; } | sh ||
		echo "bench: $NEAR has refused a setting of pfq tune" >&2
}

# change FILE VALUE
change() {
	undo+=("echo $(<"$1") >${1@Q}")
	echo "$2" >"$1"
}

# Pause frames would slow the sender down and hide the loss. IPv6 would add frames of its own.
take_over() {
	local file port near=${NEAR@Q}

	for file in $(affinity_files); do
		affinities+=("$(cat "$file" 2>/dev/null || :)")
	done
	for port in "$NEAR" "$FAR"; do
		file=/proc/sys/net/ipv6/conf/$port/disable_ipv6
		[ ! -e "$file" ] || change "$file" 1
	done
	change "/sys/class/net/$NEAR/threaded" 0
	undo+=('use_napi_threads 0' "use_queues '$(setting -l Combined)'")
	undo+=("ethtool -K $near gro $(setting -k generic-receive-offload)")
	ethtool -K "$NEAR" gro off
	[[ $(ip link show dev "$NEAR") == *PROMISC* ]] || undo+=("ip link set dev $near promisc off")
	ip link set dev "$NEAR" promisc on
	[ -z "$(setting -g RX)" ] || undo+=("[ \$(setting -g RX) = $(setting -g RX) ] || ethtool -G $near rx $(setting -g RX)")
	[ "$(setting -a TX)" != on ] ||
		undo+=("ethtool -A $near autoneg $(setting -a Autonegotiate) rx $(setting -a RX) tx on")
	tune '^ethtool -[AG] '
}

# Interrupts go by their order, since a driver may get new numbers with its queues.
give_back() {
	local n file

	await_no_xdp
	for ((n = ${#undo[@]} - 1; n >= 0; n--)); do
		eval "${undo[n]}" || echo "bench: a setting was not put back: ${undo[n]}" >&2
	done
	n=0
	for file in $(affinity_files); do
		[ -z "${affinities[n]:-}" ] || echo "${affinities[n]}" 2>/dev/null >"$file"
		n=$((n + 1))
	done
	await_links
}
