# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Timing whole commands on this machine's own cores.

# measure FORMAT COMMAND...: what time(1) says of it, as a sum. The command may be an exported function.
measure() {
	local said

	said=$(env time -f "$1" bash -c '"$@"' bash "${@:2}" 2>&1 >/dev/null) || { echo "$said" >&2 && return 1; }
	awk "BEGIN { print ${said##*$'\n'} }"
}

# least 'NUMBER...'
least() { xargs -n 1 <<<"$1" | sort -g | sed -n 1p; }
