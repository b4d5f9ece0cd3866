// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq-balancer IN OUT[:WEIGHT]...: shares the flows that one device receives among others, until
// SIGINT or SIGTERM. The kernel does all the work.
#include <pfq/pfq.hpp>

#include <csignal>
#include <iostream>

namespace {

void balance(const std::string &input, const std::vector<std::string> &outputs)
{
	std::vector<pfq::socket> ports;
	int group = pfq::any_group;
	sigset_t ending{};
	int signal = 0;

	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigprocmask(SIG_BLOCK, &ending, nullptr);

	for (const std::string &output : outputs) {
		const std::size_t colon = output.find(':');
		const auto weight =
			colon == std::string::npos ? 1 : std::stoul(output.substr(colon + 1));
		pfq::socket &port =
			ports.emplace_back(pfq::open_options{ .flags = PFQ_OPEN_NO_QUEUE });

		port.set_egress(output.substr(0, colon));
		group = port.join(group, { .sources = { input },
					   .program = "inner steer_flow",
					   .promiscuous = true,
					   .weight = static_cast<std::uint32_t>(weight),
					   .flags = PFQ_JOIN_PAUSED });
	}
	ports.front().resume(group);
	std::cerr << "balancing\n";
	sigwait(&ending, &signal);
	ports.front().pause(group);

	for (std::size_t i = 0; i < ports.size(); i++) {
		const pfq_socket_stats stats = ports[i].stats();

		std::cout << outputs[i] << ": " << stats.sent << " sent, " << stats.failed
			  << " failed\n";
	}
}

} // namespace

int main(int argc, char **argv)
{
	if (argc < 3) {
		std::cerr << "Usage: pfq-balancer IN OUT[:WEIGHT]...\n";
		return 2;
	}
	try {
		balance(argv[1], { argv + 2, argv + argc });
	} catch (const std::exception &error) {
		std::cerr << error.what() << '\n';
		return 1;
	}
}
