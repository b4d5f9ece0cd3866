# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2317 # rows call the functions
#
# The rows of tests/bench/run that give no flag, on igb as it comes up: with GRO on, and not promiscuous.

# as_sensor COMMAND...: promiscuous by hand, with a DHCP client on another device and an LLDP agent on this one.
as_sensor() {
	local agent

	ip link set igb promisc on
	for agent in 'lo 0x0003' 'igb 0x88cc'; do
		# shellcheck disable=SC2086 # two words
		packet-socket $agent 2>"$WORK/err-${agent% *}" &
		await_word capturing $! "$WORK/err-${agent% *}"
	done
	several 1 "$@"
	ip link set igb promisc off
}

in_bond() {
	modprobe bonding max_bonds=0
	ip link add both up type bond
	ip link set igb down
	ip link set igb master both
	nic igb stock
	several 1 "$@"
	ip link delete both
	ip link set igb up
}

# With no count of packets, the row fails.
with_address() {
	local resets

	nic igb stock
	resets=$(</sys/class/net/igb/carrier_down_count)
	ip address add 198.18.0.1/32 dev igb
	several 1 "$@"
	ip address flush dev igb
	[ "$(</sys/class/net/igb/carrier_down_count)" = "$resets" ] || echo 0
}

host_rows() {
	local capture=(pfq capture -p "$DEFAULT" --json -i) counter=(pfq exec -p "$DEFAULT" -- pcap-counter igb)

	table 'With no flag' Blend
	as_it_comes=1
	row 'Stock libpcap' stock pcap-counter igb
	row 'Dedicated, capture' stock "${capture[@]}" igb
	row 'Dedicated, exec' stock "${counter[@]}"
	row 'Sensor, capture' stock as_sensor "${capture[@]}" igb
	row 'Sensor, exec' stock as_sensor "${counter[@]}"
	row 'Bond, capture' stock in_bond "${capture[@]}" both
	row 'Address, capture' stock with_address "${capture[@]}" igb
	row 'Rebuilt, capture' rebuilt "${capture[@]}" igb
	row 'Rebuilt, exec' rebuilt "${counter[@]}"
	row 'Rebuilt sensor, capture' rebuilt as_sensor "${capture[@]}" igb
	row 'Rebuilt sensor, exec' rebuilt as_sensor "${counter[@]}"
	# shellcheck disable=SC2034 # use_driver reads it
	as_it_comes=
}

host_targets() {
	local reader

	times_dearer 'Stock libpcap' 'Dedicated, capture' Blend '>=' 3.7
	times_dearer 'Stock libpcap' 'Dedicated, exec' Blend '>=' 3
	for reader in capture exec; do
		times_dearer "Sensor, $reader" "Dedicated, $reader" Blend '<=' 1.05
		times_dearer "Rebuilt sensor, $reader" "Rebuilt, $reader" Blend '<=' 1.05
	done
	times_dearer 'Bond, capture' 'Dedicated, capture' Blend '<=' 1.1
	times_dearer 'Stock libpcap' 'Address, capture' Blend '>=' 1.35
}
