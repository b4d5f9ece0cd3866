# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2317 # rows call the functions
#
# The rows of tests/bench/run that meter flows. Both meters export IPFIX, though only at the end.

readonly APPLICATIONS=$PFQ_GUEST_TOOLS-applications/usr

# metering WORD STOP COMMAND...: as a reader. The command says that word when it is ready, and STOP
# ends it and prints how many packets it has had.
metering() {
	"${@:3}" >"$WORK/err-meter" 2>&1 &
	await_word "$1" $! "$WORK/err-meter"
	trap : TERM
	echo capturing >&2
	wait || "$2"
	rm "$WORK/err-meter"
}

stop_softflowd() {
	"$APPLICATIONS/sbin/softflowctl" -c "$WORK/control" statistics | sed -n 's/^Packets received by libpcap: //p'
	kill "$(jobs -p)" && wait
}

stop_pfq_flows() {
	kill "$(jobs -p)" && wait
	sed -nE 's/^In .* s: ([0-9]+) packets.*/\1/p' "$WORK/err-meter"
}

meter_rows() {
	table 'Flow meter, with no flag' Blend IPv4
	as_it_comes=1
	row softflowd stock metering starting stop_softflowd \
		"$APPLICATIONS/sbin/softflowd" -d -i igb -6 -m 100000 -v 10 -n 127.0.0.1:4739 -c "$WORK/control"
	row 'pfq flows' stock metering capturing stop_pfq_flows pfq flows -i igb --ipfix 127.0.0.1:4739
	# shellcheck disable=SC2034 # use_driver reads it
	as_it_comes=
}
