# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The highest rate at which a receiver on $NEAR reads every 60-byte frame that pktgen sends from
# $FAR, found by bisection as in RFC 2544. Each trial has a fresh receiver, and lasts $SECONDS_EACH.

readonly MOST_TRIALS=12 BITS_ON_THE_WIRE=672 # with the preamble, the FCS and the gap

# expand LIST: each CPU of a list such as 0-3,8, on a line.
expand() { tr , '\n' <<<"$1" | awk -F - 'NF { for (n = $1; n <= $NF; n++) print n }'; }

# The sender gets the last CPUs, and the receiver the others of its NIC's NUMA node.
share_out_cpus() {
	local online near count lanes=("/sys/class/net/$FAR"/queues/tx-*)

	online=$(expand "$(</sys/devices/system/cpu/online)")
	near=$(expand "$(cat "$(pci_folder "$NEAR")/local_cpulist" 2>/dev/null || :)")
	count=${SENDERS:-$((($(wc -l <<<"$online") + 3) / 4))}
	mapfile -t sender_cpus < <(tail -n $((count < ${#lanes[@]} ? count : ${#lanes[@]})) <<<"$online")
	mapfile -t receiver_cpus < <(head -n -${#sender_cpus[@]} <<<"$online" | grep -xF "${near:-$online}")
	[ ${#receiver_cpus[@]} -gt 0 ] || mapfile -t receiver_cpus <<<"$online"
}

# By default, the powers of two for which each queue and each worker has a CPU to itself.
choose_queue_counts() {
	local most n

	most=$(setting -l Combined head)
	most=$((most > 1 ? most : 1))
	read -ra queue_counts <<<"${QUEUES:-1}"
	for n in "${queue_counts[@]}"; do
		[ "$n" -le $most ] || die "QUEUES has $n, and $NEAR can have at most $most"
	done
	[ -z "${QUEUES:-}" ] || return 0
	for ((n = 2; n <= most && 2 * n <= ${#receiver_cpus[@]}; n *= 2)); do
		queue_counts+=("$n")
	done
}

# cpus_from FIRST COUNT: a list of the receiver's CPUs, which starts again if there are too few.
cpus_from() {
	local n

	for ((n = $1; n < $1 + $2; n++)); do
		echo "${receiver_cpus[n % ${#receiver_cpus[@]}]}"
	done | sort -nu | paste -sd,
}

# The flows differ in their addresses, since many NICs leave UDP's ports out of their hash.
set_up_senders() {
	local n command

	pktgen pgctrl reset
	for n in "${!sender_cpus[@]}"; do
		pktgen "kpktgend_${sender_cpus[n]}" "add_device $FAR@$n"
		for command in 'count 0' 'pkt_size 60' "queue_map_min $n" "queue_map_max $n" 'dst_mac 02:00:00:00:00:99' \
			"src_min 10.$n.0.1" "src_max 10.$n.$((FLOWS / 256)).$((FLOWS % 256))" 'dst 10.255.0.2'; do
			pktgen "$FAR@$n" "$command"
		done
	done
}

# offer RATE, or 0 for all that the sender can do. Sets $sent, and $offered to the rate it reached.
offer() {
	local n sending

	for n in "${!sender_cpus[@]}"; do
		pktgen "$FAR@$n" "delay $(($1 ? 1000000000 * ${#sender_cpus[@]} / $1 : 0))"
	done
	pktgen pgctrl start &
	sending=$!
	sleep "$SECONDS_EACH"
	while kill -0 $sending 2>/dev/null; do
		pktgen pgctrl stop
		sleep 0.05
	done
	sleep 0.3 # for a reader that waits for its buffer to time out
	read -r sent offered < <(awk '$1 == "Result:" && $2 == "OK:" { sent += $5; if ($3 + 0 > us) us = $3 + 0 }
		END { printf "%.0f %.0f\n", sent, us ? sent * 1e6 / us : 0 }' "/proc/net/pktgen/$FAR"@*)
	[ "$offered" -gt 0 ] || die "pktgen could not send on $FAR"
}

# trial RATE COMMAND...: sets $arrived too. The command finds the number of workers in $workers.
trial() {
	local reader

	: >"$WORK/err"
	(
		taskset -cp "$(cpus_from "$workers" "$workers")" $BASHPID >/dev/null
		"${@:2}"
	) >"$WORK/out" 2>"$WORK/err" &
	reader=$!
	await_word capturing $reader
	await_links
	tune smp_affinity --queues "$(queues_in_use)" --irq-cpus "$(cpus_from 0 "$workers")"
	arrived=$((-$(frames_at "$NEAR")))
	offer "$1"
	arrived=$((arrived + $(frames_at "$NEAR")))
	kill $reader
	wait $reader
	[ ! -s "$WORK/out" ] || arrived=$(packets_read)
	printf '%-34s %7d %10d %10d %11d %11d\n' "$name" "$workers" "$1" "$offered" "$sent" "$arrived" >>"$WORK/trials"
	((arrived <= sent + UNRELATED)) || die "$arrived frames came and $sent were sent; other traffic would hide a loss"
}

queues_in_use() { find "/sys/class/net/$NEAR/queues" -name 'rx-*' | wc -l; }

# What held back a sender that lost nothing at the rate $offered.
limit() {
	local speed

	speed=$(cat "/sys/class/net/$FAR/speed" 2>/dev/null) || speed=0
	if ((speed > 0 && offered * BITS_ON_THE_WIRE >= speed * 990000)); then echo L; else echo S; fi
}

# search COMMAND...: sets $rate, to within 2%. The rate that got through at top speed is the first guess.
search() {
	local sent offered arrived best=0 low=0 high asked n

	trial 0 "$@"
	if ((arrived >= sent)); then
		rate="$offered $(limit)"
		return
	fi
	high=$offered asked=$((offered * (1000 * arrived / sent) / 1000))
	for ((n = 1; n < MOST_TRIALS && asked > 0 && 50 * (high - low) > high; n++)); do
		trial "$asked" "$@"
		if ((arrived < sent)); then
			high=$asked
		else
			low=$asked best=$((offered > best ? offered : best))
		fi
		asked=$(((low + high) / 2))
	done
	# Pacing slows pktgen down, so it may not reach a rate that is below its top speed.
	if ((100 * best < 95 * low)); then rate="$best S"; else rate="$best  "; fi
}

start_rate_table() {
	set_up_senders
	use_napi_threads 0
	printf '\nHighest rate with no loss, in 60-byte packets a second, over %s s\n' "$SECONDS_EACH"
	echo 'S: the sender was the limit, and L: the link was. Such a receiver may do more.'
	((2 * queue_counts[-1] <= ${#receiver_cpus[@]})) ||
		echo 'There are too few CPUs for each queue and each worker to have its own.'
	printf '\n%-34s' 'Receiver, by queues and workers'
	printf ' %10s  ' "${queue_counts[@]}"
	echo
}

# rate_row NAME COMMAND...: a cell is measured if 'Rate: NAME/QUEUES' is chosen.
rate_row() {
	local name=$1 workers rate chosen=()

	for workers in "${queue_counts[@]}"; do
		! is_chosen "Rate: $name/$workers" || chosen+=("$workers")
	done
	[ ${#chosen[@]} -gt 0 ] || return 0
	await_no_xdp
	printf '%-34s' "$name"
	for workers in "${queue_counts[@]}"; do
		rate=
		if [[ " ${chosen[*]} " == *" $workers "* ]]; then
			use_queues "$workers"
			search "${@:2}"
		fi
		printf ' %12s' "$rate"
	done
	echo
}
