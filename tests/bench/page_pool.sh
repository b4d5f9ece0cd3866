# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2154,SC2034 # measure.sh sets $cost, and the caller reads $failed
#
# The rows of tests/bench/run for drivers whose buffers are a page_pool's. QEMU has no such card,
# so the test NIC receives what pktgen sends on it, 64 frames to a poll. PFQ's share is what a
# capture costs beyond an XDP program that drops each frame, with the same kind of buffers.

# testnic_cost COMMAND...: sets $cost.
testnic_cost() {
	local -a before=() after=()
	local reader task total=0 count=$((PACKETS / 64 * 64)) warm_up=$((WARM_UP / 64 * 64))

	"$@" >"$WORK/out" 2>"$WORK/err" &
	reader=$!
	await_word capturing $reader
	run_napi_in_threads testnic
	pktgen testnic "count $warm_up"
	pktgen pgctrl start
	sleep 0.3
	pktgen testnic "count $count"
	snapshot before
	pktgen pgctrl start
	sleep 0.3
	snapshot after
	kill $reader
	wait $reader
	rm "$WORK/err"

	for task in "${!after[@]}"; do
		total=$((total + after[task] - ${before[task]:-0}))
	done
	cost=$(((total + count / 2) / count))
	if [ -s "$WORK/out" ] && [ "$(packets_read)" != $((warm_up + count)) ]; then
		echo "bench: $(packets_read) of $((warm_up + count)) arrived on the test NIC" >&2
		failed=1
	fi
}

# buffers_row NAME PARAMETER...: sets $share.
buffers_row() {
	local alone setting

	insmod "$PFQ_TOP/build/tests/$(uname -r)/testnic.ko" xdp=1 coalesce=64 "${@:2}"
	ethtool -K testnic gro off
	ip link set testnic up
	pktgen kpktgend_0 rem_device_all
	pktgen kpktgend_0 'add_device testnic'
	for setting in 'dst_mac 02:00:00:00:00:99' 'pkt_size 60' 'src_min 10.0.0.1' 'src_max 10.0.0.1' \
		'dst 10.0.0.2' 'udp_src_min 1024' "udp_src_max $((1024 + FLOWS - 1))"; do
		pktgen testnic "$setting"
	done
	testnic_cost xdp-counter drop testnic
	alone=$cost
	testnic_cost pfq capture -i testnic --json --ingress driver -p steer_flow
	share=$((cost - alone))
	printf '%-34s %7d %7d %7d\n' "$1" "$alone" "$cost" $share
	rmmod testnic
}

page_pool_rows() {
	local share own copied pages halves

	is_chosen page_pool || return 0
	use_driver stock
	table 'Test NIC, with steer_flow' Driver Capture Share
	buffers_row 'its own pages' buffers=1
	own=$share
	buffers_row 'page_pool, whole pages' buffers=2
	pages=$share
	buffers_row 'page_pool, half pages' buffers=3
	halves=$share
	buffers_row 'its own pages, copy-break' buffers=1 copy_break=1
	copied=$share
	buffers_row 'page_pool, copy-break' buffers=2 copy_break=1
	echo
	target "PFQ's share, page_pool to own pages" "$pages / $own" '<=' 1.25
	target "PFQ's share, page_pool to own pages, in halves" "$halves / $own" '<=' 1.25
	target "PFQ's share, page_pool to own pages, with a copy-break" "$share / $copied" '<=' 1.25
	set_up_sender
}
