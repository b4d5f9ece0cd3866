// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "host/nic.hpp"

#include <net/if.h>

#include <linux/ethtool_netlink.h>
#include <linux/sockios.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <netlink/route/link.h>
#include <sys/ioctl.h>

#include <cstring>
#include <memory>
#include <system_error>

namespace {

template <auto release>
struct Releaser {
	void operator()(auto *object) const { release(object); }
};

using Socket = std::unique_ptr<nl_sock, Releaser<nl_socket_free>>;
using Message = std::unique_ptr<nl_msg, Releaser<nlmsg_free>>;
using RouteLink = std::unique_ptr<rtnl_link, Releaser<rtnl_link_put>>;

constexpr int header_attribute = ETHTOOL_A_RINGS_HEADER; // the same in every message
constexpr std::uint8_t toeplitz = 1; // ETH_RSS_HASH_TOP, which the kernel's headers do not export

int checked(int result)
{
	if (result < 0)
		throw std::runtime_error(std::string("netlink: ") + nl_geterror(result));
	return result;
}

Socket connect_to(int protocol)
{
	Socket socket(nl_socket_alloc());

	checked(socket ? nl_connect(socket.get(), protocol) : -NLE_NOMEM);
	return socket;
}

void succeed(int code)
{
	if (code != 0)
		throw std::system_error(code, std::generic_category());
}

// A request to a family of generic netlink, and its reply.
class Generic {
public:
	Generic(const char *family, std::uint8_t version, std::uint8_t command)
	{
		genlmsg_put(request(), NL_AUTO_PORT, NL_AUTO_SEQ,
			    checked(genl_ctrl_resolve(socket_.get(), family)), 0, 0, command,
			    version);
	}

	[[nodiscard]] nl_msg *request() const { return request_.get(); }
	[[nodiscard]] nlattr *nest(int type) const
	{
		return nla_nest_start(request(), type | NLA_F_NESTED);
	}

	// Returns the kernel's errno, which says more than libnl's code for it.
	int send()
	{
		const auto keep_reply = [](nl_msg *reply, void *place) -> int {
			nlmsg_get(reply);
			static_cast<Message *>(place)->reset(reply);
			return NL_OK;
		};
		const auto keep_error = [](sockaddr_nl *, nlmsgerr *error, void *place) -> int {
			*static_cast<int *>(place) = -error->error;
			return NL_STOP;
		};
		int code = 0;

		nl_socket_modify_cb(socket_.get(), NL_CB_VALID, NL_CB_CUSTOM, keep_reply, &reply_);
		nl_socket_modify_err_cb(socket_.get(), NL_CB_CUSTOM, keep_error, &code);
		checked(nl_send_auto(socket_.get(), request()));

		const int result = nl_wait_for_ack(socket_.get());

		return code != 0 ? code : checked(result);
	}

	[[nodiscard]] nlattr *find(int type) const
	{
		return nlmsg_find_attr(nlmsg_hdr(reply_.get()), GENL_HDRLEN, type);
	}

	[[nodiscard]] unsigned number(int type) const
	{
		const nlattr *found = find(type);

		return found == nullptr	   ? 0 :
		       nla_len(found) == 1 ? nla_get_u8(found) :
					     nla_get_u32(found);
	}

private:
	Socket socket_ = connect_to(NETLINK_GENERIC);
	Message request_{ nlmsg_alloc() }, reply_;
};

struct Ethtool : Generic {
	Ethtool(std::uint8_t command, const std::string &device)
		: Generic(ETHTOOL_GENL_NAME, ETHTOOL_GENL_VERSION, command)
	{
		nlattr *header = nest(header_attribute);

		nla_put_string(request(), ETHTOOL_A_HEADER_DEV_NAME, device.c_str());
		nla_nest_end(request(), header);
	}
};

// The numbers are those of <linux/netdev.h>, which came with the family in Linux 6.3.
std::optional<bool> has_multi_buffer_xdp(const std::string &device)
{
	constexpr int dev_get = 1, ifindex = 1, xdp_features = 3;
	constexpr std::uint64_t basic = 1, rx_sg = 32;

	if (genl_ctrl_resolve(connect_to(NETLINK_GENERIC).get(), "netdev") < 0)
		return std::nullopt;

	Generic get("netdev", 1, dev_get);

	nla_put_u32(get.request(), ifindex, if_nametoindex(device.c_str()));

	const std::uint64_t features = get.send() == 0 ? nla_get_u64(get.find(xdp_features)) : 0;

	return (features & basic) != 0 ? std::optional((features & rx_sg) != 0) : std::nullopt;
}

nlattr *inside(const nlattr *nest, int type)
{
	return nest ? nla_find(static_cast<nlattr *>(nla_data(nest)), nla_len(nest), type) :
		      nullptr;
}

// Of a bit set in its long form: the names of the bits that are 1.
std::vector<std::string> names_in(const nlattr *set)
{
	const nlattr *bits = inside(set, ETHTOOL_A_BITSET_BITS);
	const bool only_ones = inside(set, ETHTOOL_A_BITSET_NOMASK) != nullptr;
	std::vector<std::string> names;
	int left = bits ? nla_len(bits) : 0;

	for (auto *bit = bits ? static_cast<nlattr *>(nla_data(bits)) : nullptr; nla_ok(bit, left);
	     bit = nla_next(bit, &left)) {
		const nlattr *name = inside(bit, ETHTOOL_A_BITSET_BIT_NAME);

		if (name && (only_ones || inside(bit, ETHTOOL_A_BITSET_BIT_VALUE)))
			names.emplace_back(nla_get_string(name));
	}
	return names;
}

// Netlink cannot read a key before Linux 6.2, nor set one before 6.17.
class RssRequest {
public:
	RssRequest(std::uint32_t command, std::size_t key_size)
		: words_((sizeof(ethtool_rxfh) + key_size + 3) / 4)
	{
		head().cmd = command;
		head().key_size = static_cast<std::uint32_t>(key_size);
	}

	ethtool_rxfh &head() { return *reinterpret_cast<ethtool_rxfh *>(words_.data()); }
	std::uint8_t *bytes() { return reinterpret_cast<std::uint8_t *>(words_.data()); }
	std::uint8_t *key() { return bytes() + sizeof(ethtool_rxfh); }

	// Linux 6.8 named the byte after the hash function input_xfrm.
	bool transforms_input() { return bytes()[offsetof(ethtool_rxfh, hfunc) + 1] != 0; }

	int send(const std::string &device)
	{
		const Socket socket = connect_to(NETLINK_GENERIC);
		ifreq request{};

		device.copy(request.ifr_name, IFNAMSIZ - 1);
		request.ifr_data = reinterpret_cast<char *>(words_.data());
		return ioctl(nl_socket_get_fd(socket.get()), SIOCETHTOOL, &request) == 0 ? 0 :
											   errno;
	}

private:
	std::vector<std::uint32_t> words_;
};

std::optional<NicSettings::Rss> read_rss(const std::string &device)
{
	RssRequest sizes(ETHTOOL_GRSSH, 0);

	if (sizes.send(device) != 0 || sizes.head().key_size == 0)
		return std::nullopt;

	RssRequest rss(ETHTOOL_GRSSH, sizes.head().key_size);

	succeed(rss.send(device));
	return NicSettings::Rss{ { rss.key(), rss.key() + rss.head().key_size },
				 rss.head().hfunc == toeplitz,
				 rss.transforms_input() };
}

void set_number(std::uint8_t command, const std::string &device, int type, unsigned value)
{
	Ethtool set(command, device);

	nla_put_u32(set.request(), type, value);
	succeed(set.send());
}

} // namespace

std::optional<Link> find_link(const std::string &device)
{
	const auto index = static_cast<int>(if_nametoindex(device.c_str()));
	rtnl_link *found = nullptr;

	if (index == 0 ||
	    rtnl_link_get_kernel(connect_to(NETLINK_ROUTE).get(), index, nullptr, &found) < 0)
		return std::nullopt;

	const RouteLink link(found);
	const auto stat = [&](rtnl_link_stat_id_t id) { return rtnl_link_get_stat(found, id); };

	return Link{ .name = rtnl_link_get_name(found),
		     .up = (rtnl_link_get_flags(found) & IFF_UP) != 0,
		     .carrier = rtnl_link_get_carrier(found) != 0,
		     .missed = stat(RTNL_LINK_RX_MISSED_ERR),
		     .errors = stat(RTNL_LINK_RX_ERRORS),
		     .dropped = stat(RTNL_LINK_RX_DROPPED),
		     .length_errors = stat(RTNL_LINK_RX_LEN_ERR),
		     .mtu = rtnl_link_get_mtu(found) };
}

void bring_up(const std::string &device)
{
	const RouteLink link(rtnl_link_alloc()), change(rtnl_link_alloc());

	rtnl_link_set_ifindex(link.get(), static_cast<int>(if_nametoindex(device.c_str())));
	rtnl_link_set_flags(change.get(), IFF_UP);

	const int result =
		rtnl_link_change(connect_to(NETLINK_ROUTE).get(), link.get(), change.get(), 0);

	succeed(result == -NLE_PERM ? EPERM : 0);
	checked(result);
}

NicSettings read_settings(const std::string &device)
{
	NicSettings settings{ .rss = read_rss(device),
			      .multi_buffer_xdp = has_multi_buffer_xdp(device) };

	if (Ethtool get(ETHTOOL_MSG_FEATURES_GET, device); get.send() == 0) {
		for (const std::string &name : names_in(get.find(ETHTOOL_A_FEATURES_ACTIVE)))
			settings.features[name] = false;
		for (const std::string &name : names_in(get.find(ETHTOOL_A_FEATURES_HW)))
			if (settings.features.contains(name))
				settings.features[name] = true;
	}
	if (Ethtool get(ETHTOOL_MSG_RINGS_GET, device);
	    get.send() == 0 && get.find(ETHTOOL_A_RINGS_RX))
		settings.ring = { get.number(ETHTOOL_A_RINGS_RX),
				  get.number(ETHTOOL_A_RINGS_RX_MAX) };
	if (Ethtool get(ETHTOOL_MSG_CHANNELS_GET, device); get.send() == 0) {
		settings.combined_queues = get.number(ETHTOOL_A_CHANNELS_COMBINED_COUNT) != 0;
		if (settings.combined_queues)
			settings.queues = { get.number(ETHTOOL_A_CHANNELS_COMBINED_COUNT),
					    get.number(ETHTOOL_A_CHANNELS_COMBINED_MAX) };
		else if (get.find(ETHTOOL_A_CHANNELS_RX_COUNT))
			settings.queues = { get.number(ETHTOOL_A_CHANNELS_RX_COUNT),
					    get.number(ETHTOOL_A_CHANNELS_RX_MAX) };
	}
	if (Ethtool get(ETHTOOL_MSG_PAUSE_GET, device); get.send() == 0)
		settings.sends_pause = get.number(ETHTOOL_A_PAUSE_TX) != 0;
	return settings;
}

// A bit that is named without a value is asked to be 0.
void turn_off_feature(const std::string &device, const std::string &feature)
{
	Ethtool set(ETHTOOL_MSG_FEATURES_SET, device);
	nlattr *wanted = set.nest(ETHTOOL_A_FEATURES_WANTED);
	nlattr *bits = set.nest(ETHTOOL_A_BITSET_BITS);
	nlattr *bit = set.nest(ETHTOOL_A_BITSET_BITS_BIT);

	nla_put_string(set.request(), ETHTOOL_A_BITSET_BIT_NAME, feature.c_str());
	for (nlattr *nest : { bit, bits, wanted })
		nla_nest_end(set.request(), nest);
	succeed(set.send());
}

void turn_off_pause(const std::string &device)
{
	Ethtool set(ETHTOOL_MSG_PAUSE_SET, device);

	for (const int type : { ETHTOOL_A_PAUSE_AUTONEG, ETHTOOL_A_PAUSE_RX, ETHTOOL_A_PAUSE_TX })
		nla_put_u8(set.request(), type, 0);
	succeed(set.send());
}

void set_ring(const std::string &device, unsigned size)
{
	set_number(ETHTOOL_MSG_RINGS_SET, device, ETHTOOL_A_RINGS_RX, size);
}

void set_queues(const std::string &device, bool combined, unsigned count)
{
	set_number(ETHTOOL_MSG_CHANNELS_SET, device,
		   combined ? ETHTOOL_A_CHANNELS_COMBINED_COUNT : ETHTOOL_A_CHANNELS_RX_COUNT,
		   count);
}

void set_rss_key(const std::string &device, const std::vector<std::uint8_t> &key)
{
	RssRequest set(ETHTOOL_SRSSH, key.size());

	set.head().indir_size = ETH_RXFH_INDIR_NO_CHANGE;
	std::memcpy(set.key(), key.data(), key.size());
	succeed(set.send(device));
}
