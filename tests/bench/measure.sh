# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What a receiver on $NEAR costs for each packet that pktgen sends from $FAR. Its NAPI runs in
# threads, and every task's run time is counted but the sender's and this script's. The caller
# defines use_driver, settle, $PACKETS, $WARM_UP and $STRAYS: how many other frames may come.

readonly FLOWS=10000 SAMPLE_PERIOD=20011 DID_NOT_START=3
failed=0
declare -A at_60 kernel_at_60 at_1514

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
	pfq gen -i "$FAR" -r "$WORK/mixed.pcap" --loop 0 -n "$1" >/dev/null 2>&1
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

# snapshot ARRAY: the run time of each task that counts, using no other process. Fills is_kernel too.
# shellcheck disable=SC2034 # it fills the caller's array
snapshot() {
	local -n times=$1
	local task name time

	for task in /proc/[0-9]*/task/*; do
		read -r name <"$task/comm" || continue
		[[ $name != kpktgend_* && $task != /proc/$$/* ]] || continue
		read -r time _ <"$task/schedstat" || continue # it has just ended
		times[${task##*/}]=$time
		[ -e "$task/exe" ] && is_kernel[${task##*/}]=0 || is_kernel[${task##*/}]=1
	done 2>/dev/null
}

# profile EXCLUDED COMMAND...: sampling costs instructions of its own, so it has a run to itself.
profile() {
	extra=$((3 * PACKETS))
	perf record -q -a -e cpu-clock -c $SAMPLE_PERIOD -o "$WORK/perf.data" --no-buildid -- \
		bash -c "$(declare -p FAR; declare -f pktgen send pktgen_from_igb); \"\$@\" >/dev/null" - "${@:2}"
	perf script -i "$WORK/perf.data" -F comm,ip,sym 2>/dev/null |
		awk -v each="$SAMPLE_PERIOD" -v packets=$extra -v excluded="$1" '
			$1 !~ excluded { cost[$NF] += each / packets }
			END { for (name in cost) if (cost[name] >= 1.5) printf "%8.0f  %s\n", cost[name], name }' |
		sort -rn >"$WORK/profile"
}

frames_at() { cat "/sys/class/net/$1/statistics/rx_packets"; }
pool_counts() { awk 'NR > 1 { hits += $3; all += $3 + $4 } END { print hits, all }' /proc/net/pfq/cpus; }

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

# measure SIZE [COMMAND]...: sets $cost, $kernel_cost and $pool. $sender stands in for send.
measure() {
	local -a before=() after=() is_kernel=()
	local reader='' extra=0 total=0 kernel=0 task spent sent arrived hits all hits_before all_before

	[ "$1" = mixed ] || pktgen "$FAR" "pkt_size $1"
	: >"$WORK/out"
	if [ $# -gt 1 ]; then
		"${@:2}" >"$WORK/out" 2>"$WORK/err" &
		reader=$!
		await_word capturing $reader
	fi
	settle
	arrived=$((-$(frames_at "$NEAR")))
	${sender:-send} $WARM_UP
	read -r hits_before all_before < <(pool_counts)

	snapshot before
	${sender:-send} "$PACKETS"
	snapshot after

	read -r hits all < <(pool_counts)
	[ -z "${profiling:-}" ] || profile '^(kpktgend|swapper|perf|bash$)' send $((3 * PACKETS))
	arrived=$((arrived + $(frames_at "$NEAR")))
	if [ -n "$reader" ]; then
		kill $reader
		wait $reader
		rm "$WORK/err"
	fi
	[ ! -s "$WORK/out" ] || arrived=$(tail -n 1 "$WORK/out" | cut -d, -f1 | tr -cd 0-9)

	for task in "${!after[@]}"; do
		spent=$((after[task] - ${before[task]:-0}))
		total=$((total + spent)) kernel=$((kernel + spent * is_kernel[task]))
	done
	cost=$(((total + PACKETS / 2) / PACKETS)) kernel_cost=$(((kernel + PACKETS / 2) / PACKETS))
	pool=$(awk -v hits=$((hits - hits_before)) -v all=$((all - all_before)) \
		'BEGIN { if (all) printf "%.2f%%", 100 * hits / all }')
	sent=$((WARM_UP + PACKETS + extra))
	if ((arrived < sent || arrived > sent + STRAYS)); then
		cost="ERROR: $arrived of $sent arrived"
		failed=1
	fi
}

print_heading() {
	local size

	printf '%-44s' Receiver
	for size in $ALL_SIZES; do
		[ "$size" = mixed ] && printf ' %7s' Mixed || printf ' %7s' "$size B"
		[ "$size" != 60 ] || printf ' %7s' Kernel
	done
	printf ' %10s\n' 'From pool'
}

# The mark is a file, since a row may run in a subshell.
is_chosen() { [[ $1 =~ $ONLY ]] && : >"$WORK/chosen"; }

check_choice() {
	[ ! -e "$WORK/chosen" ] || return 0
	echo "bench: no row's name matches '$ONLY'" >&2
	exit 1
}

# row NAME DRIVER SIZES [COMMAND]...
# shellcheck disable=SC2004,SC2034 # the caller reads the associative arrays
row() {
	local size pool_at_60

	is_chosen "$1" || return 0
	# shellcheck disable=SC2086 # the build, then parameters
	use_driver $2
	printf '%-44s' "$1"
	for size in $ALL_SIZES; do
		cost=
		if [[ " $3 " == *" $size "* ]]; then
			sender=$([ "$size" != mixed ] || echo replay) measure "$size" "${@:4}"
		fi
		printf ' %7s' "$cost"
		case $size in
		60) at_60[$1]=$cost kernel_at_60[$1]=$kernel_cost pool_at_60=$pool && printf ' %7s' "$kernel_cost" ;;
		1514) at_1514[$1]=$cost ;;
		esac
	done
	printf ' %10s\n' "$pool_at_60"
	[ -z "${profiling:-}" ] || cat "$WORK/profile"
}
