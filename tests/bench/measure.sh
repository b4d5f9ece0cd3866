# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What a receiver on $NEAR costs for each packet that is sent from $FAR. Its NAPI runs in threads,
# and every task's run time is counted but the sender's, its NIC's and this script's. The caller defines
# use_driver, settle, $PACKETS, $WARM_UP and $UNRELATED: how many other frames may come.
#
# A kind of traffic is a frame size, which pktgen sends, or the name of a capture in $TRACES.

readonly FLOWS=10000 SAMPLE_PERIOD=20011 DID_NOT_START=3
failed=0
declare -A costs # by ROW/TRAFFIC

pktgen() { echo "$2" >"/proc/net/pktgen/$1"; }

set_up_sender() {
	modprobe pktgen
	pktgen kpktgend_0 rem_device_all
	pktgen kpktgend_0 "add_device $FAR"
	pktgen "$FAR" 'dst_mac 02:00:00:00:00:99' # another host's, as on a mirror port
	pktgen "$FAR" 'src_min 10.0.0.1'
	pktgen "$FAR" 'src_max 10.0.0.1'
	pktgen "$FAR" 'dst 10.0.0.2'
	pktgen "$FAR" 'udp_src_min 1024'
	pktgen "$FAR" "udp_src_max $((1024 + FLOWS - 1))"
}

# send COUNT
send() {
	pktgen "$FAR" "count $1"
	pktgen pgctrl start
	sleep 0.3 # for a reader that waits for its buffer to time out
}

# replay COUNT. Its process comes and goes between two snapshots, so it is not counted.
replay() {
	pfq-gen -i "$FAR" -r "$TRACES/$traffic.pcap" ${rewriting:+--rewrite} --loop 0 -n "$1" >/dev/null 2>&1
	sleep 0.3
}

run_napi_in_threads() {
	local device task name

	for device in "$@"; do
		echo 1 >"/sys/class/net/$device/threaded"
	done
	for task in /proc/[0-9]*; do
		read -r name <"$task/comm" || continue
		[[ $name != napi/* ]] || chrt -f -p 50 "${task##*/}"
	done 2>/dev/null
}

# await_word WORD PID [FILE]
await_word() {
	until grep -qs "$1" "${3:-$WORK/err}"; do
		kill -0 "$2" 2>/dev/null || { printf ' %s\n' "$(<"${3:-$WORK/err}")" && exit $DID_NOT_START; }
		sleep 0.05
	done
}

await_no_program() {
	while [[ $(ip link show "$NEAR") == *prog/xdp* ]]; do
		sleep 0.1
	done
}

# snapshot ARRAY: the run time of each task that counts, using no other process.
# shellcheck disable=SC2034 # it fills the caller's array
snapshot() {
	local -n times=$1
	local task name time

	for task in /proc/[0-9]*/task/*; do
		read -r name <"$task/comm" || continue
		[[ $name != kpktgend_* && $name != napi/igb-f* && $task != /proc/$$/* ]] || continue
		read -r time _ <"$task/schedstat" || continue # it has just ended
		times[${task##*/}]=$time
	done 2>/dev/null
}

# profile EXCLUDED COMMAND...: sampling costs instructions of its own, so it has a run to itself.
profile() {
	extra=$((3 * PACKETS))
	perf record -q -a -e cpu-clock -c $SAMPLE_PERIOD -o "$WORK/perf.data" --no-buildid -- \
		bash -c "$(declare -p FAR; echo "TRACES=${TRACES:-} traffic=${traffic:-}"; echo "rewriting=${rewriting:-}"; declare -f pktgen send replay pktgen_from_igb); \"\$@\" >/dev/null" - "${@:2}"
	perf script -i "$WORK/perf.data" -F comm,ip,sym 2>/dev/null |
		awk -v each="$SAMPLE_PERIOD" -v packets="$extra" -v excluded="$1" '
			$1 !~ excluded { cost[$NF] += each / packets }
			END { for (name in cost) if (cost[name] >= 1.5) printf "%8.0f  %s\n", cost[name], name }' |
		sort -rn >"$WORK/profile"
}

frames_at() { cat "/sys/class/net/$1/statistics/rx_packets"; }

# several COUNT COMMAND...: that many readers as one, whose packets are added up.
several() {
	local n

	for n in $(seq "$1"); do
		"${@:2}" >"$WORK/out-$n" 2>"$WORK/err-$n" &
		await_word capturing $! "$WORK/err-$n"
	done
	trap 'kill $(jobs -p)' TERM
	echo capturing >&2
	wait || wait
	tail -qn 1 "$WORK"/out-* | awk -F '[:,]' '{ sum += $2 } END { print sum }'
	rm "$WORK"/{out,err}-*
}

# The first number of the reader's last line or, if its program may drop, all that its group saw.
packets_read() {
	tail -n 1 "$WORK/out" | if [ -n "${dropping:-}" ]; then
		sed -nE 's/^\{[^{]*"lost":0,.*"seen":([0-9]+).*/\1/p'
	else
		cut -d, -f1 | tr -cd 0-9
	fi
}

# measure TRAFFIC [COMMAND]...: sets $cost.
measure() {
	local -a before=() after=()
	local reader='' extra=0 total=0 traffic=$1 sender=replay task sent arrived

	if [[ $traffic == [0-9]* ]]; then
		pktgen "$FAR" "pkt_size $traffic"
		sender=send
	fi
	: >"$WORK/out"
	if [ $# -gt 1 ]; then
		"${@:2}" >"$WORK/out" 2>"$WORK/err" &
		reader=$!
		await_word capturing $reader
	fi
	settle
	arrived=$((-$(frames_at "$NEAR")))
	$sender $WARM_UP

	snapshot before
	$sender "$PACKETS"
	snapshot after

	[ -z "${profiling:-}" ] || profile '^(kpktgend|napi/igb-f|swapper|perf|bash$|pfq-gen)' $sender $((3 * PACKETS))
	arrived=$((arrived + $(frames_at "$NEAR")))
	if [ -n "$reader" ]; then
		kill $reader
		wait $reader
		rm "$WORK/err"
		await_no_program
	fi
	[ ! -s "$WORK/out" ] || arrived=$(packets_read)

	for task in "${!after[@]}"; do
		total=$((total + after[task] - ${before[task]:-0}))
	done
	cost=$(((total + PACKETS / 2) / PACKETS))
	sent=$((WARM_UP + PACKETS + extra))
	if ((arrived < sent || arrived > sent + UNRELATED)); then
		cost="ERROR: $arrived of $sent arrived"
		failed=1
	fi
}

# table TITLE TRAFFIC...: the rows that follow have those columns.
table() {
	columns=("${@:2}")
	printf '\n%-34s' "$1"
	printf ' %7s' "${columns[@]}"
	echo
}

# The mark is a file, since a row may run in a subshell.
is_chosen() { [[ $1 =~ $ONLY ]] && : >"$WORK/chosen"; }

check_choice() {
	[ ! -e "$WORK/chosen" ] || return 0
	echo "bench: no row's name matches '$ONLY'" >&2
	exit 1
}

# row NAME DRIVER [COMMAND]...: a cell is measured if NAME/TRAFFIC is chosen.
# shellcheck disable=SC2004,SC2034 # the caller reads the associative array
row() {
	local column chosen=()

	for column in "${columns[@]}"; do
		! is_chosen "$1/$column" || chosen+=("$column")
	done
	[ ${#chosen[@]} -gt 0 ] || return 0
	# shellcheck disable=SC2086 # the build, then parameters
	use_driver $2
	printf '%-34s' "$1"
	for column in "${columns[@]}"; do
		cost=
		[[ " ${chosen[*]} " != *" $column "* ]] || measure "$column" "${@:3}"
		costs[$1/$column]=$cost
		printf ' %7s' "$cost"
		[[ -z $cost || -z ${profiling:-} ]] || printf '\n%s\n' "$(<"$WORK/profile")"
	done
	echo
}
