# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2317 # rows call the functions
#
# The rows of tests/bench/run that meter flows. Both meters export IPFIX, though only at the end.

readonly APPLICATIONS=$PFQ_GUEST_TOOLS-applications/usr

# metering WORD PATTERN COMMAND...: as a reader, which says that word when it is ready. The pattern's
# group is the number of its packets.
metering() {
	"${@:3}" >"$WORK/err-meter" 2>&1 &
	await_word "$1" $! "$WORK/err-meter"
	trap 'kill $!' TERM
	echo capturing >&2
	wait $! || wait $!
	sed -nE "s/$2/\\1/p" "$WORK/err-meter"
	rm "$WORK/err-meter"
}

meter_rows() {
	table 'Flow meter, with no flag' Blend IPv4
	as_it_comes=1
	row softflowd stock metering starting '^Packets received by libpcap: ([0-9]+)' \
		"$APPLICATIONS/sbin/softflowd" -d -i igb -6 -m 100000 -v 10 -n 127.0.0.1:4739 -c none
	row 'pfq flows' stock metering capturing '^In .* s: ([0-9]+) packets.*' pfq flows -i igb --ipfix 127.0.0.1:4739
	# shellcheck disable=SC2034 # use_driver reads it
	as_it_comes=
}
