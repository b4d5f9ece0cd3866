# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Commands and options come from --help, so they are always those of the installed pfq.

_pfq_offer() { mapfile -t COMPREPLY < <(compgen -W "$*" -- "${COMP_WORDS[COMP_CWORD]}"); }
_pfq_devices() { ls /sys/class/net; }

_pfq() {
	local command=("${COMP_WORDS[@]:1:1}")

	[[ ${command[0]} != @(lang|set) ]] || command+=("${COMP_WORDS[2]}")
	if [ "$COMP_CWORD" = 1 ]; then
		_pfq_offer "$("$1" --help | sed -n 's/^  \([a-z]*\).*/\1/p' | uniq)" --help --version
	elif [ "$COMP_CWORD" = ${#command[@]} ]; then
		_pfq_offer "$("$1" --help | sed -n "s/^  ${command[0]} \([a-z]*\).*/\1/p")"
	elif [[ $2 == -* ]]; then
		_pfq_offer "$("$1" "${command[@]}" --help 2>/dev/null | sed -n 's/^  \(-. \[ \)\?\(--[a-z0-9-]*\).*/\2/p')"
	elif [[ $3 == @(-i|--interface) || ${command[0]} == @(bridge|doctor|tune) ]]; then
		_pfq_offer "$(_pfq_devices)"
	fi
}

complete -o default -F _pfq pfq
