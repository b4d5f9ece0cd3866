# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The file that tests/bench/hardware leaves for its user to send in. It describes the kind of
# machine, and has nothing that identifies this one.

field() { printf '%-12s%s\n' "$1" "$2"; }

# known FILE
known() { cat "$1" 2>/dev/null || echo unknown; }

# describe_port TITLE PORT
describe_port() {
	local pci driver build=stock model=''

	pci=$(realpath "$(pci_folder "$2")")
	driver=$(ethtool -i "$2" | awk '$1 == "driver:" { print $2 }')
	[ ! -e "/sys/module/pfq/holders/$driver" ] || build='rebuilt by pfq-omatic'
	! command -v lspci >/dev/null || model=$(lspci -s "${pci##*/}" 2>/dev/null | sed 's/^[^ ]* [^:]*: //') || :
	field "$1" "${model:+$model, }PCI ID $(known "$pci/vendor"):$(known "$pci/device"), NUMA node $(known "$pci/numa_node")"
	field '' "link $(known "/sys/class/net/$2/speed") Mb/s, MTU $(<"/sys/class/net/$2/mtu"), PCIe $(known "$pci/current_link_speed") x $(known "$pci/current_link_width")"
	field '' "driver $driver ($build), $(ethtool -i "$2" | grep -E '^(firmware-)?version: .' | paste -sd, | sed 's/: / /g; s/,/, /g')"
}

cpu_fact() { sed -n "s/^ *$1: *//p" <<<"$cpu_facts" | paste -sd/; }

# shellcheck disable=SC2154 # rates.sh shares out the CPUs
describe_machine() {
	local cpu_facts hypervisor

	cpu_facts=$(LC_ALL=C lscpu)
	hypervisor=$(cpu_fact 'Hypervisor vendor')
	field PFQ "$(</sys/module/pfq/version)"
	field Kernel "$(uname -srm)"
	field CPU "$(cpu_fact 'Model name')${hypervisor:+, under $hypervisor}"
	field '' "$(cpu_fact 'CPU(s)') CPUs, $(cpu_fact 'Thread(s) per core') a core, $(cpu_fact 'NUMA node(s)') NUMA nodes, governor $(known /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor)"
	field '' "${#sender_cpus[@]} for the sender and ${#receiver_cpus[@]} for the receiver"
	field Memory "$(awk '$1 == "MemTotal:" { mib = $2 / 1024 } $1 == "HugePages_Free:" { printf "%d MiB, %d free huge pages", mib, $2 }' /proc/meminfo)"
	field IOMMU "$(cat "$(pci_folder "$NEAR")/iommu_group/type" 2>/dev/null || echo none)"
	field irqbalance "$(grep -qsx irqbalance /proc/[0-9]*/comm && echo running || echo 'not running')"
	describe_port IFACE "$NEAR"
	field '' "ring $(setting -g RX), rx-usecs $(setting -c rx-usecs | grep . || echo unknown)"
	describe_port PEER "$FAR"
}

# Messages name the ports, and a name such as enx001b213c4d5e holds an address.
without_names() {
	local line

	while IFS= read -r line; do
		if [ ${#FAR} -gt ${#NEAR} ]; then
			line=${line//"$FAR"/PEER} line=${line//"$NEAR"/IFACE}
		else
			line=${line//"$NEAR"/IFACE} line=${line//"$FAR"/PEER}
		fi
		printf '%s\n' "$line"
	done
}

write_report() {
	cat "$WORK/machine"
	without_names <"$WORK/tables"
	[ -e "$WORK/trials" ] || return 0
	printf '\n%-34s %7s %10s %10s %11s %11s\n' 'Each trial; 0 asks for top speed' Queues Asked Offered Sent Read
	cat "$WORK/trials"
}
