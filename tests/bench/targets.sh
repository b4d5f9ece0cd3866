# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2154,SC2034 # measure.sh fills the array, and the caller reads $failed
#
# The figures of tests/bench/run, set against what PFQ aims for. A miss fails the run.

# target NAME EXPRESSION RELATION BOUND
target() {
	awk -v name="$1" "BEGIN {
		value = $2; met = value $3 $4
		printf \"%-60s %7.2f   %s %-5s %s\\n\", name, value, \"$3\", $4, met ? \"\" : \"MISSED\"
		exit !met
	}" || failed=1
}

# adds ROW BASE TRAFFIC BOUND: the instructions by which one row exceeds another.
adds() { target "$1, over $2, $3" "${costs[$1/$3]} - ${costs[$2/$3]}" '<=' "$4"; }

# times_dearer ROW BASE TRAFFIC RELATION BOUND
times_dearer() { target "$1 to $2, $3" "${costs[$1/$3]} / ${costs[$2/$3]}" "$4" "$5"; }

print_targets() {
	local path limit file

	printf '\n%-60s %7s   %s\n' Comparison Is Target
	times_dearer libpcap 'driver, default' Blend '>=' 3
	times_dearer libpcap 'xdp, default' Blend '>=' 3.7
	times_dearer 'xdp, default' AF_XDP Blend '<=' 1
	for path in driver xdp; do
		times_dearer "$path, default" AF_XDP Sizes '<=' 1.1
		times_dearer "$path, default" AF_XDP Large '<=' 1.1
		for limit in IPv4=110 VLAN=110 IPv6=150 MPLS=150 VXLAN=220 GTP-U=220; do
			adds "$path, default" "$path, no program" "${limit%=*}" "${limit#*=}"
		done
	done
	host_targets
	for file in "$PFQ_TOP"/examples/programs/*.pfq; do
		adds "driver, ${file##*/}" 'driver, no program' Blend 340
	done
	adds 'driver, counter' 'driver, default' Blend 170
	adds 'driver, first_packets' 'driver, default' Blend 170
	adds 'driver, dedup' 'driver, default' Blend 280
	adds 'driver, second group' 'driver, default' Blend 60
	adds 'driver, filter tcp' 'driver, default' IPv4 100
	target 'driver, steer_flow, 60 B' "${costs[driver, steer_flow/60]}" '<=' 545
	target 'xdp, steer_flow, 60 B' "${costs[xdp, steer_flow/60]}" '<=' 440
	times_dearer 'No listener, rebuilt driver' 'No listener, stock driver' 60 '<=' 1.02
	times_dearer 'driver, 10 times the queue' 'driver, steer_flow' 60 '<' 1.1
	times_dearer 'driver, 11 times the flows' 'driver, steer_flow' 60 '<' 1.1
	echo
}
