# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The rows of tests/bench/run that send, at 60 bytes. Senders come and go, so this takes the whole
# CPU's run time, less the far ends' and the traffic source's. A short run's cost is subtracted from
# a long one's, which leaves out starting and stopping.

# spent EXCLUDED: sets $spent.
spent() {
	local task name time

	spent=$(awk '$1 == "cpu0" { print $8 }' /proc/schedstat)
	for task in /proc/[0-9]*; do
		read -r name <"$task/comm" || continue
		[[ ! $name =~ $1 ]] || { read -r time _ <"$task/schedstat" && spent=$((spent - time)); }
	done 2>/dev/null
}

# cost_of FAR EXCLUDED COMMAND...: sets $cost. The command's last argument will be a count.
cost_of() {
	local count before arrived total=0 sign=-1

	"${@:3}" "$WARM_UP" >/dev/null
	for count in $WARM_UP $((WARM_UP + PACKETS)); do
		sleep 0.3
		arrived=$((-$(frames_at "$1")))
		spent "$2" && before=$spent
		"${@:3}" "$count" >/dev/null
		sleep 0.3
		spent "$2" && total=$((total + sign * (spent - before))) sign=1
		arrived=$((arrived + $(frames_at "$1")))
	done
	cost=$(((total + PACKETS / 2) / PACKETS))
	if [ $arrived != "$count" ]; then
		cost="ERROR: $arrived of $count arrived"
		# shellcheck disable=SC2034 # the caller's status
		failed=1
	fi
	[ -z "${profiling:-}" ] || profile "^(napi/.*-f|swapper|perf|bash$)|$2" "${@:3}" $((3 * PACKETS))
}

# prepare_cable DRIVER BUILD
prepare_cable() {
	nic "$1" "$2"
	ethtool -G "$1" tx 4096
	ethtool -C "$1" rx-usecs 500
	ethtool -G "$1-far" rx 4096 tx 4096
	ip link set "$1-far" promisc on
	nic "$1" "$2"
	run_napi_in_threads "$1" "$1-far"
}

print_row() {
	printf '%-44s %7s\n' "$1" "$cost"
	[ -z "${profiling:-}" ] || cat /run/tmp/profile
}

pktgen_from_igb() {
	pktgen kpktgend_0 rem_device_all
	pktgen kpktgend_0 'add_device igb'
	pktgen igb 'dst_mac 02:00:00:00:00:99'
	pktgen igb 'clone_skb 0'
	pktgen igb 'pkt_size 60'
	pktgen igb "count $1"
	pktgen pgctrl start
}

# sender_row NAME BUILD COMMAND...
sender_row() {
	is_chosen "$1" || return 0
	use_driver "$2"
	prepare_cable igb "$2"
	cost_of igb-far '^napi/.*-f' "${@:3}"
	print_row "$1"
}

linux_bridge() {
	ip link add bridge up type bridge mcast_snooping 0
	ip link set igb master bridge
	ip link set e1000e master bridge
	bridge fdb add 02:00:00:00:00:99 dev e1000e master static
	trap 'ip link delete bridge; exit' TERM
	echo bridging >&2
	while sleep 1; do :; done
}

# bridge_row NAME BUILD COMMAND...
bridge_row() {
	local bridge

	is_chosen "$1" || return 0
	use_driver "$2"
	prepare_cable igb "$2"
	prepare_cable e1000e "$2"
	set_up_sender
	pktgen igb-far 'pkt_size 60'
	"${@:3}" >/dev/null 2>/run/tmp/err &
	bridge=$!
	await_word bridging $bridge
	cost_of e1000e-far '^(napi/.*-f|kpktgend)' send
	kill $bridge
	wait $bridge || true
	rm /run/tmp/err
	print_row "$1"
}

transmit_rows() {
	printf '\n%-44s %7s\n' Sender '60 B'
	sender_row 'pcap_sendpacket on AF_PACKET' stock pcap-sender igb
	sender_row "The kernel's pktgen, no cloning" stock pktgen_from_igb
	sender_row 'pfq gen, stock driver' stock pfq gen -i igb --flows "$FLOWS" -n
	# Otherwise each run would attach and detach XDP, and so reset the link.
	sender_row 'pcap_sendpacket on libpcap-pfq, stock driver' stock env PFQ_INGRESS=tap pfq exec -- pcap-sender igb
	bridge_row 'Linux bridge, igb to e1000e' stock linux_bridge
	bridge_row 'pfq bridge, stock drivers' stock pfq bridge igb e1000e
	sender_row 'pfq gen, rebuilt driver' rebuilt pfq gen -i igb --flows "$FLOWS" -n
	sender_row 'pfq gen -t 1, rebuilt driver' rebuilt pfq gen -i igb --flows "$FLOWS" -t 1 -n
	bridge_row 'pfq bridge, rebuilt drivers' rebuilt pfq bridge igb e1000e
}
