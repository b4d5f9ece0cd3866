# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2154,SC2034 # measure.sh fills the array, and the caller reads $failed
#
# The figures of tests/bench/run, set against what PFQ aims for. A miss fails the run.

# Each is a row's name and an action. All pass the benchmark's packets, so that no saving in
# delivery hides their cost.
readonly SECURITY=(
	'in_set=when (in_set blocked) (mark 1)'
	'has_server_name=when (has_server_name video) (mark 1)'
	'window_map=incr_fstate syns >-> when (get_fstate syns > 100) (mark 1)'
	'distinct_map=add_distinct targets >-> when (get_distinct targets > 100) (mark 1)'
	'first_bytes=first_bytes 100000'
	'arithmetic=when (payload_len * 100 / frame_len > 50) (mark 1)'
	'share=par (share 7 8) unit'
)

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
	local path limit file action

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
	times_dearer softflowd 'pfq flows' Blend '>=' 3
	for file in "$PFQ_TOP"/examples/programs/*.pfq; do
		adds "driver, ${file##*/}" 'driver, no program' Blend 340
	done
	adds 'driver, counter' 'driver, default' Blend 170
	adds 'driver, first_packets' 'driver, default' Blend 170
	adds 'driver, dedup' 'driver, default' Blend 280
	for action in "${SECURITY[@]}"; do
		adds "driver, ${action%%=*}" 'driver, default' Blend "$([[ $action == in_set=* ]] && echo 150 || echo 250)"
	done
	adds 'driver, second group' 'driver, default' Blend 60
	adds 'driver, filter tcp' 'driver, default' IPv4 100
	target 'driver, steer_flow, 60 B' "${costs[driver, steer_flow/60]}" '<=' 545
	target 'xdp, steer_flow, 60 B' "${costs[xdp, steer_flow/60]}" '<=' 440
	times_dearer 'No listener, rebuilt driver' 'No listener, stock driver' 60 '<=' 1.02
	times_dearer 'driver, 10 times the queue' 'driver, steer_flow' 60 '<' 1.1
	times_dearer 'driver, 11 times the flows' 'driver, steer_flow' 60 '<' 1.1
	echo
}
