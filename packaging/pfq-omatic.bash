# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash

_pfq_omatic() {
	local words

	case $3/$2 in
	*/-*) words=$("$1" --help | grep -o -- '--[a-z-]*') ;;
	-k/* | --kernel/*) words=$(ls /lib/modules) ;;
	*) words=$(ls /sys/class/net) ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}

complete -o default -F _pfq_omatic pfq-omatic
