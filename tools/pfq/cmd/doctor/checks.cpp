// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/doctor/checks.hpp"

#include <pfq/pfq.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "util/text.hpp"

using enum Finding::Level;
using std::to_string;

namespace {

constexpr unsigned good_ring = 4096; // more adds latency and cache misses
constexpr std::uint64_t pages_for_a_queue = PFQ_DEFAULT_QUEUE_SIZE / huge_page_size;

// A NIC allows for one VLAN tag beyond its MTU. A provider's link has two, and a mirror may add
// one.
constexpr unsigned ethernet_mtu = 1500, tagged_mtu = ethernet_mtu + 8, jumbo_mtu = 9000;

std::string ethtool(const char *option, const Facts &facts)
{
	return std::string("ethtool ") + option + " " + shell_word(facts.link.name) + " ";
}

Finding::Step write_step(const std::string &file, const std::string &line)
{
	return { "echo " + line + " >" + shell_word(file), [=] { write_line(file, line); } };
}

Cpus without(Cpus cpus, const Cpus &others)
{
	std::erase_if(cpus, [&](unsigned cpu) { return others.contains(cpu); });
	return cpus;
}

const Cpus &workers(const Facts &facts, const Wishes &wishes)
{
	return wishes.worker_cpus.empty() ? facts.workers : wishes.worker_cpus;
}

// Sharing a CPU with a worker costs less than crossing to another node.
Cpus interrupt_cpus(const Facts &facts, const Wishes &wishes)
{
	const Cpus spare = without(facts.local, workers(facts, wishes));

	return !wishes.irq_cpus.empty() ? wishes.irq_cpus : spare.empty() ? facts.local : spare;
}

unsigned wanted_queues(const Facts &facts, const Wishes &wishes)
{
	if (wishes.queues != 0)
		return wishes.queues;
	if (wishes.irq_cpus.empty() || !facts.settings.queues)
		return facts.queues;
	return std::min(static_cast<unsigned>(wishes.irq_cpus.size()), facts.settings.queues->most);
}

Finding check_module(const Facts &facts, const Wishes &)
{
	if (!facts.module_error.empty())
		return { problem,
			 facts.module_error,
			 { { "apt install pfq-dkms linux-headers-$(uname -r)" } } };
	if (facts.module_version != pfq_version())
		return { problem,
			 "version " + facts.module_version + " is loaded, but this command is " +
				 pfq_version(),
			 { { "# stop the captures and reload the module, or reboot" } } };
	return { ok, "version " + facts.module_version + " is loaded" };
}

// The other modes keep some ports idle, and drop what arrives there.
Finding check_bond(const Facts &facts, const Wishes &)
{
	const std::string &mode = facts.bond_mode;
	const std::string bond = shell_word(facts.link.name);
	const Finding::Step remake{ "# for a TAP, make the bond with 'mode balance-rr'" };

	if (facts.ports.empty())
		return { problem,
			 "it has no ports",
			 { { "# add each with 'ip link set PORT master " + bond + "'" } } };
	if (mode == "802.3ad")
		return { note,
			 "in mode 802.3ad, a port that has no LACP partner may be idle",
			 { remake } };
	if (mode != "balance-rr" && mode != "balance-xor" && mode != "broadcast")
		return { note,
			 "in mode " + mode + ", only the active port is made promiscuous",
			 { remake } };
	return { ok, "in mode " + mode + ", every port receives" };
}

Finding check_driver(const Facts &facts, const Wishes &)
{
	const bool is_virtual = facts.driver.empty() && facts.ports.empty();
	const std::string subject =
		facts.driver.empty() ? "the device" :
				       facts.driver + (facts.rebuilt ? " is rebuilt, and" : "");
	Finding finding{ ok, subject + " takes the " + facts.path + " path" };
	const auto offer_rebuilding = [&](const Facts &nic) {
		if (!nic.driver.empty() && !nic.rebuilt && nic.path == "tap")
			finding.cure.push_back(
				{ "pfq-omatic --install " + shell_word(nic.link.name) });
	};

	if (facts.path != "tap")
		return finding;
	if (!facts.path_reason.empty())
		finding.text += ": " + facts.path_reason;
	else if (!is_virtual)
		finding.text += (facts.groups.empty() ? ", unless it is dedicated" : "") +
				std::string("; run as root to learn more");
	finding.level = is_virtual ? ok : note;
	offer_rebuilding(facts);
	std::ranges::for_each(facts.ports, offer_rebuilding);
	return finding;
}

Finding check_link(const Facts &facts, const Wishes &)
{
	const std::string &device = facts.link.name;

	if (!facts.link.up)
		return { problem,
			 "the device is down",
			 { { "ip link set " + shell_word(device) + " up",
			     [=] { bring_up(device); } } } };
	// A sensor may be tuned at boot, before it is plugged in.
	if (!facts.link.carrier)
		return { .level = problem,
			 .text = "there is no carrier",
			 .cure = { { "# check the cable, the optics and the far port" } },
			 .fails_tune = false };
	return { ok, "up" };
}

// Whether one over 1500 costs the NIC its fast path. Before Linux 6.3, no driver says that it does
// not.
bool mtu_rules_out_xdp(const Facts &facts)
{
	return !facts.rebuilt && !facts.settings.multi_buffer_xdp.value_or(facts.path != "xdp");
}

// The operator sets the MTU, since only they know the mirrored link's and who else uses the port.
Finding check_mtu(const Facts &facts, const Wishes &)
{
	const Link &link = facts.link;
	const bool is_bond = !facts.bond_mode.empty();
	const std::string mtu = to_string(link.mtu);
	const auto set = [](const Link &whose, unsigned size) {
		return Finding::Step{ "ip link set " + shell_word(whose.name) + " mtu " +
				      to_string(size) };
	};

	if (facts.bond && link.mtu < facts.bond->mtu)
		return { .level = problem,
			 .text = mtu + " is less than its bond's, so this port drops frames that "
				       "the others take",
			 .cure = { set(link, facts.bond->mtu) },
			 .fails_tune = false };
	if (!is_bond && link.length_errors != 0 && link.mtu < jumbo_mtu)
		return { note,
			 mtu + ", and the NIC has dropped " + to_string(link.length_errors) +
				 " frames for their length; they may be tagged or jumbo",
			 { { "# raise the MTU to that of the mirrored link, and 8 for tags" } } };
	if (!is_bond && link.mtu > ethernet_mtu && mtu_rules_out_xdp(facts))
		return { note,
			 mtu + " is too large for the xdp path, since this driver has no "
			       "multi-buffer XDP",
			 { set(facts.bond.value_or(link), ethernet_mtu),
			   { "# or, to keep long frames, rebuild the driver" } } };
	// A bond gives its MTU to its ports.
	if (link.mtu < tagged_mtu && !facts.bond && (is_bond || !facts.driver.empty())) {
		Finding finding{
			note,
			mtu + ", so the NIC may drop mirrored frames that are jumbo or have two "
			      "VLAN tags",
			{ set(link, tagged_mtu),
			  { "# or, for jumbo frames, that of the mirrored link and 8" } }
		};

		if (is_bond ? std::ranges::any_of(facts.ports, mtu_rules_out_xdp) :
			      mtu_rules_out_xdp(facts))
			finding.cure.insert(finding.cure.begin(),
					    { "# if the link has such frames, rebuild the driver, "
					      "whose XDP cannot take them; then" });
		return finding;
	}
	return { ok, mtu };
}

Finding merging(const Facts &facts, std::initializer_list<std::string> features,
		const std::string &harm)
{
	const std::string &device = facts.link.name;
	Finding finding{ ok, "off" };

	for (const std::string &feature : features) {
		if (!facts.settings.features.contains(feature))
			continue;
		finding.level = problem;
		finding.text = harm;
		if (facts.settings.features.at(feature))
			finding.cure.push_back({ ethtool("-K", facts) + feature + " off",
						 [=] { turn_off_feature(device, feature); } });
		else
			finding.cure.push_back({ "# the driver cannot turn " + feature +
						 " off; see its parameters" });
	}
	return finding;
}

Finding check_gro(const Facts &facts, const Wishes &)
{
	if (facts.path != "tap")
		return { ok, "the " + facts.path + " path sees frames before GRO" };
	if (facts.groups.empty() && facts.settings.features.contains("rx-gro"))
		return { ok, "on, and off while a group that has CAP_NET_ADMIN names the device" };

	Finding finding = merging(
		facts, { "rx-gro" },
		"GRO is on under its groups, so frames are merged and then split again, at a cost");

	finding.level = std::min(finding.level, note);
	return finding;
}

// A port that would get the xdp path is a dedicated one.
Finding check_lro(const Facts &facts, const Wishes &)
{
	Finding finding = merging(facts, { "rx-lro", "rx-gro-hw" },
				  "the NIC merges frames, and not all can be split again");

	if (finding.level != ok && facts.groups.empty() && facts.path == "xdp")
		return { ok, "on, and off while a group captures from this dedicated port" };
	return finding;
}

Finding check_merged(const Facts &facts, const Wishes &)
{
	const std::string split = to_string(facts.split) + " were split again";

	if (facts.merged == 0)
		return { ok,
			 "no merged frame was delivered" + (facts.split != 0 ? "; " + split : "") };
	return { note,
		 to_string(facts.merged) + " merged frames were delivered as they came, and " +
			 split,
		 { { "# turn off LRO and GRO, here or on the device that they come from" } } };
}

Finding check_queues(const Facts &facts, const Wishes &wishes)
{
	const unsigned wanted = wanted_queues(facts, wishes);
	const unsigned most = facts.settings.queues ? facts.settings.queues->most : facts.queues;
	const bool combined = facts.settings.combined_queues;
	const std::string &device = facts.link.name;

	if (wanted == facts.queues)
		return { ok, to_string(facts.queues) + " of " + to_string(most) + " in use" };
	if (wanted > most || !facts.settings.queues)
		throw std::runtime_error(
			device + " cannot have " + to_string(wanted) + " queues; it has " +
			to_string(facts.queues) + ", and can have " +
			(facts.settings.queues ? "up to " + to_string(most) : "no other number"));
	return { problem,
		 to_string(facts.queues) + " in use, and " + to_string(wanted) + " wanted",
		 { { ethtool("-L", facts) + (combined ? "combined " : "rx ") + to_string(wanted),
		     [=] { set_queues(device, combined, wanted); } } } };
}

// Swapping addresses and ports moves each bit by a multiple of 16, which such a key cannot see.
bool repeats_every_16_bits(const std::vector<std::uint8_t> &key)
{
	return key.size() > 2 && std::equal(key.begin() + 2, key.end(), key.begin());
}

bool is_symmetric(const std::optional<NicSettings::Rss> &rss)
{
	return rss && (rss->symmetric_input || (rss->toeplitz && repeats_every_16_bits(rss->key)));
}

Finding check_rss(const Facts &facts, const Wishes &wishes)
{
	const std::string harm = "a flow's two directions on different queues, and then a reply "
				 "can overtake its request";
	const Finding::Step one_queue{ "pfq tune --queues 1 " + shell_word(facts.link.name) };
	const auto &rss = facts.settings.rss;
	const std::string &device = facts.link.name;

	if (wanted_queues(facts, wishes) == 1)
		return { ok, "one queue keeps every packet in order" };
	if (is_symmetric(rss))
		return { ok, "symmetric" };
	if (!rss || !rss->toeplitz)
		return { note,
			 "the driver shows no Toeplitz key to check; its hash may put " + harm,
			 { one_queue } };

	std::vector<std::uint8_t> key(rss->key.size());
	std::string digits;

	for (std::size_t i = 0; i < key.size(); i++) {
		key[i] = i % 2 == 0 ? 0x6d : 0x5a;
		digits += i % 2 == 0 ? ":6d" : ":5a";
	}
	return { problem,
		 "the key is not symmetric, so it puts " + harm,
		 { { ethtool("-X", facts) + "hkey " + digits.erase(0, 1),
		     [=] { set_rss_key(device, key); } } } };
}

Finding steering_by_queue(const Facts &facts, const Facts::Group &group)
{
	const std::string subject = "group " + to_string(group.id) + " steers by queue";
	const std::string queues = to_string(facts.queues);

	if (!is_symmetric(facts.settings.rss))
		return { note,
			 subject + " with no key that is known to be symmetric, so a flow's two "
				   "directions can reach different workers",
			 { { "# cure the rss finding, or use steer_flow" } } };
	if (group.workers != facts.queues)
		return { note,
			 subject + ", but has " + to_string(group.workers) + " workers for " +
				 queues + " queues, so " +
				 (group.workers < facts.queues ? "some have several writers" :
								 "some get nothing"),
			 { { "# run " + queues + " workers, or set the queues with --queues" } } };
	return { ok, subject + ", so each worker's queue has one writer" };
}

// CPUs that write to one worker's queue contend for its cache lines.
Finding check_steering(const Facts &facts, const Wishes &)
{
	const std::string queues = to_string(facts.queues);
	std::optional<Finding> by_queue;

	if (facts.queues == 1)
		return { ok, "one receive queue is one writer, whatever the program" };
	for (const Facts::Group &group : facts.groups)
		if (group.steers_by_queue && (!by_queue || by_queue->level == ok))
			by_queue = steering_by_queue(facts, group);
	return by_queue.value_or(Finding{
		ok, "steer_flow gives each worker's queue " + queues +
			    " writers; steer_rx_queue gives it one, with " + queues +
			    " workers and a symmetric key, but keeps a tunnel on one worker" });
}

// Fallbacks are named only if there are enough to make up half of the busiest worker's excess.
Finding check_spread(const Facts &facts, const Wishes &)
{
	constexpr double uneven = 1.25;
	constexpr std::uint64_t enough_to_judge = 1000;

	for (const Facts::Group &group : facts.groups) {
		if (group.steered < enough_to_judge || group.busiest < uneven)
			continue;

		const double excess =
			(group.busiest - 1) * static_cast<double>(group.steered) / group.workers;
		const std::string text = "a worker of group " + to_string(group.id) + " gets " +
					 to_string(std::lround(100 * group.busiest)) +
					 "% of its share";

		if (2 * static_cast<double>(group.fallbacks) < excess)
			return { note, text + ", as a few large flows or a tunnel that the "
					      "program does not enter would cause" };
		return { note,
			 text + "; of the group's " + to_string(group.steered) + " packets, " +
				 group.fallback_text,
			 { { "# 'pfq lang run --explain N' on a capture shows where the parser "
			     "stops" } } };
	}
	return { ok, "no worker has much more than its share" };
}

Finding check_rps(const Facts &facts, const Wishes &)
{
	if (facts.rps_files.empty() || facts.path != "tap")
		return { ok, facts.rps_files.empty() ?
				     "off" :
				     "it comes after the " + facts.path + " path" };

	Finding finding{ problem, "RPS reorders a queue's packets before the tap path sees them" };

	for (const std::string &file : facts.rps_files)
		finding.cure.push_back(write_step(file, "0"));
	return finding;
}

Finding check_ring(const Facts &facts, const Wishes &)
{
	if (!facts.settings.ring)
		return { ok, "the driver has none to set" };

	const auto [now, most] = *facts.settings.ring;
	const unsigned wanted = std::min(most, good_ring);
	const std::string text = to_string(now) + " of " + to_string(most) + " descriptors";
	const std::string &device = facts.link.name;

	if (now >= wanted)
		return { ok, text };
	return { problem,
		 text + ", so a short stall makes the NIC miss packets",
		 { { ethtool("-G", facts) + "rx " + to_string(wanted),
		     [=] { set_ring(device, wanted); } } } };
}

// Obeying pause frames only slows what this host sends.
Finding check_pause(const Facts &facts, const Wishes &)
{
	const std::string &device = facts.link.name;

	if (!facts.settings.sends_pause)
		return { ok, "the NIC sends no pause frames" };
	return { problem,
		 "pause frames hold the switch back, which then drops where nothing here counts it",
		 { { ethtool("-A", facts) + "autoneg off rx off tx off",
		     [=] { turn_off_pause(device); } } } };
}

// Empty if the interrupts are well placed.
std::string misplacement(const Facts &facts, const Wishes &wishes, const Cpus &good)
{
	const std::size_t fair = (facts.interrupts.size() + good.size() - 1) / good.size();
	std::map<unsigned, std::size_t> pinned;
	Cpus used;

	for (const auto &[number, cpus] : facts.interrupts) {
		used.insert(cpus.begin(), cpus.end());
		if (cpus.size() == 1)
			pinned[*cpus.begin()]++;
	}

	const Cpus bad = without(without(used, good), without(used, facts.online));
	const Cpus remote = without(bad, facts.local);

	if (!bad.empty() && !wishes.irq_cpus.empty())
		return "they can run on CPU " + to_list(bad) +
		       ", which is not among those asked for";
	if (!remote.empty())
		return "they can run on CPU " + to_list(remote) + ", away from the NIC's NUMA node";
	if (!bad.empty())
		return "they can run on CPU " + to_list(bad) + ", and interrupt the workers there";
	for (const auto &[cpu, count] : pinned)
		if (count > fair)
			return to_string(count) + " are on CPU " + to_string(cpu) +
			       ", while others are free";
	return "";
}

Finding check_interrupts(const Facts &facts, const Wishes &wishes)
{
	const Cpus good = interrupt_cpus(facts, wishes);
	const std::vector<unsigned> turns(good.begin(), good.end());
	const bool renewed = wanted_queues(facts, wishes) != facts.queues;

	if (facts.interrupts.empty())
		return { ok, "the device has none that can be told by queue" };

	Finding finding{ problem, renewed ? "new queues bring new ones" :
					    misplacement(facts, wishes, good) };

	if (finding.text.empty())
		return { ok, "within CPU " + to_list(good) };
	for (std::size_t i = 0;
	     i < (renewed ? wanted_queues(facts, wishes) : facts.interrupts.size()); i++) {
		const std::string cpu = to_string(turns[i % turns.size()]);

		if (renewed)
			finding.cure.push_back({ .command = "# move queue " + to_string(i) +
							    "'s interrupt to CPU " + cpu,
						 .foreseen = true });
		else
			finding.cure.push_back(
				write_step("/proc/irq/" + to_string(facts.interrupts[i].number) +
						   "/smp_affinity_list",
					   cpu));
	}
	return finding;
}

Finding check_irqbalance(const Facts &facts, const Wishes &)
{
	if (!facts.irqbalance || facts.interrupts.empty())
		return { ok, "it is not moving this device's interrupts" };
	return { note,
		 "it is running, and moves interrupts unless they are banned with its --banirq",
		 { { "systemctl disable --now irqbalance" } } };
}

Finding check_workers(const Facts &facts, const Wishes &wishes)
{
	const Cpus &pinned = workers(facts, wishes);
	const Cpus remote = without(pinned, facts.local);
	const Finding::Step pin{ "# pin them within CPU " + to_list(facts.local) +
				 ", with taskset or pfq capture --cpus" };

	if (!remote.empty())
		return { problem,
			 "some run on CPU " + to_list(remote) + ", away from the NIC's NUMA node",
			 { pin } };
	if (!pinned.empty())
		return { ok, "on CPU " + to_list(pinned) };
	if (facts.readers == 0)
		return { ok, "none is reading" };
	return { note, "they are not pinned, so they share CPUs with the interrupts", { pin } };
}

Finding check_huge_pages(const Facts &facts, const Wishes &wishes)
{
	const auto [total, unused] = facts.huge;
	const std::string text = to_string(unused) + " of " + to_string(total) + " are free";
	const Finding::Step restart{
		"# restart the workers, which take their pages when they start"
	};
	const auto reserve = [](std::uint64_t count) {
		return write_step(huge_pages_file, to_string(count));
	};

	if (wishes.huge_pages > total)
		return { problem,
			 text + ", and " + to_string(wishes.huge_pages) + " wanted",
			 { reserve(wishes.huge_pages) } };
	if (facts.pages_missed > unused && wishes.huge_pages == 0)
		return { problem,
			 text + ", so queues are on small pages",
			 { reserve(total + facts.pages_missed - unused), restart } };
	if (facts.pages_missed != 0)
		return { note, text + ", but queues are on small pages", { restart } };
	if (facts.readers == 0 && unused < pages_for_a_queue && wishes.huge_pages == 0) {
		const Cpus &expected =
			wishes.worker_cpus.empty() ? facts.local : wishes.worker_cpus;

		return { problem,
			 text + ", so queues would be on small pages",
			 { reserve(total - unused + pages_for_a_queue * expected.size()) } };
	}
	return { ok, text };
}

} // namespace

std::vector<const Facts *> Check::subjects(const Facts &facts) const
{
	const bool is_bond = !facts.bond_mode.empty();
	std::vector<const Facts *> all;

	if (scope != (is_bond ? each_port : bond_only))
		all.push_back(&facts);
	if (scope == each_port || scope == device_and_ports)
		for (const Facts &port : facts.ports)
			all.push_back(&port);
	return all;
}

std::span<const Check> checks()
{
	using enum Check::Scope;

	static constexpr std::array all{
		Check{ "module", device, check_module },
		Check{ "bond", bond_only, check_bond },
		Check{ "driver", device, check_driver },
		Check{ "link", device_and_ports, check_link },
		Check{ "mtu", device_and_ports, check_mtu },
		Check{ "gro", each_port, check_gro },
		Check{ "lro", each_port, check_lro },
		Check{ "merged", device, check_merged },
		Check{ "queues", each_port, check_queues },
		Check{ "rss", each_port, check_rss },
		Check{ "steering", each_port, check_steering },
		Check{ "spread", device, check_spread },
		Check{ "rps", each_port, check_rps },
		Check{ "ring", each_port, check_ring },
		Check{ "pause", each_port, check_pause },
		Check{ "interrupts", each_port, check_interrupts },
		Check{ "irqbalance", each_port, check_irqbalance },
		Check{ "workers", device, check_workers },
		Check{ "huge-pages", device, check_huge_pages },
	};

	return all;
}
