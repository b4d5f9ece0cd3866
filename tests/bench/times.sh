# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The rows of tests/bench/run that judge timestamps. pktgen sends 1514-byte frames at a steady pace,
# and a figure is how far, on average, the recorded gaps are from that pace.

readonly TIMED=3000 FULL_LINK_GAP=12304 # ns, at 1 Gb/s

# gap_error GAP MODERATION COMMAND...: the command writes $WORK/times.pcap.
gap_error() {
	local reader

	ethtool -C igb rx-usecs "$2"
	"${@:3}" >/dev/null 2>"$WORK/err" &
	reader=$!
	await_word 'capturing\|listening' $reader
	settle
	pktgen "$FAR" "delay $1"
	send $TIMED
	sleep 1 # tcpdump's buffer times out
	kill $reader
	wait $reader
	rm "$WORK/err"
	tcpdump -r "$WORK/times.pcap" -nq --nano -tt 2>/dev/null | awk -F '[. ]' -v gap="$1" -v sent=$TIMED '
		NR > 1 { actual = ($1 - s) * 1e9 + $2 - ns; back += actual < 0; sum += actual > gap ? actual - gap : gap - actual }
		{ s = $1; ns = $2 }
		END {
			if (NR == sent && !back) printf " %11.0f", sum / (NR - 1)
			else { printf " ERROR: %d of %d arrived, %d went backwards", NR, sent, back; exit 1 }
		}'
}

# time_row NAME DRIVER COMMAND...
time_row() {
	local setting

	is_chosen "Times: $1" || return 0
	use_driver "$2"
	set_up_sender
	pktgen "$FAR" 'pkt_size 1514'
	printf '%-44s' "$1"
	for setting in "$FULL_LINK_GAP 200" "$((4 * FULL_LINK_GAP)) 200" "$((4 * FULL_LINK_GAP)) 0"; do
		# shellcheck disable=SC2086,SC2034 # two words; the caller's status
		gap_error $setting "${@:3}" || failed=1
	done
	echo
	ethtool -C igb rx-usecs 500
	set_up_sender
}

time_rows() {
	local write=(-i igb -s 64 -w "$WORK/times.pcap") mode

	printf '\n%-44s %11s %11s %11s\n' 'Error of the gaps, in ns: load, rx-usecs' 'Full, 200' '25%, 200' '25%, 0'
	time_row AF_PACKET stock tcpdump -Z root --nano "${write[@]}"
	for mode in packet spread; do
		time_row "PFQ xdp, $mode" stock pfq capture "${write[@]}" --timestamps $mode --ingress xdp
	done
	for mode in batch packet spread; do
		time_row "PFQ driver, $mode" rebuilt pfq capture "${write[@]}" --timestamps $mode
	done
}
