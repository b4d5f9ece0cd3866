// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "calls/sip.hpp"

#include <arpa/inet.h>
#include <osipparser2/osip_parser.h>

#include <boost/algorithm/string.hpp>

#include <mutex>
#include <sstream>

namespace {

constexpr std::size_t longest_line = 1024, longest_field = 256, longest_method = 12,
		      most_media = 16;
constexpr unsigned payload_types = 128;

std::string field(const char *text)
{
	return text == nullptr ? "" : std::string(text, strnlen(text, longest_field));
}

// Without a password or parameters.
std::string uri_text(const osip_uri_t *uri)
{
	if (uri == nullptr)
		return {};
	if (uri->host == nullptr)
		return field(uri->scheme) + ':' + field(uri->string);

	const std::string host = field(uri->host);

	return field(uri->scheme) + ':' +
	       (uri->username != nullptr ? field(uri->username) + '@' : "") +
	       (host.find(':') != std::string::npos ? '[' + host + ']' : host) +
	       (uri->port != nullptr ? ':' + field(uri->port) : "");
}

// "IN IP4 192.0.2.1", perhaps with a multicast group's "/TTL".
void read_connection(std::istream &words, Endpoint &endpoint)
{
	std::string network, family, text;
	std::array<std::uint8_t, 16> bytes{};

	words >> network >> family >> text;
	text = boost::trim_copy_if(text.substr(0, text.find('/')), boost::is_any_of("[]"));
	endpoint.is_ip6 = text.find(':') != std::string::npos;
	inet_pton(endpoint.is_ip6 ? AF_INET6 : AF_INET, text.c_str(),
		  &bytes[endpoint.is_ip6 ? 0 : 12]);
	endpoint.address = { pfq_load64(bytes.data()), pfq_load64(&bytes[8]) };
}

// "96 opus/48000/2".
void read_rtpmap(std::istream &words, Codecs &codecs)
{
	unsigned type = 0;
	Codec codec;

	if (words >> type >> std::ws && std::getline(words, codec.name, '/') &&
	    words >> codec.clock_rate && type < payload_types)
		codecs[type] = { codec.name.substr(0, 32), codec.clock_rate };
}

// Only these three kinds of line matter. oSIP's own parser of SDP refuses a whole description for
// a line that is out of order, as those of real phones often are.
void read_sdp(const std::string &text, std::vector<Media> &all)
{
	std::istringstream lines(text);
	Endpoint session{};
	Media *media = nullptr;

	for (std::string line; std::getline(lines, line);) {
		const bool is_rtpmap = boost::istarts_with(line, "a=rtpmap:");
		std::istringstream words(
			line.substr(std::min(line.size(), is_rtpmap ? line.find(':') + 1 : 2)));
		std::string kind;

		if (line.starts_with("m=") && all.size() == most_media)
			break;
		if (line.starts_with("m=")) {
			media = &all.emplace_back(Media{ session });
			words >> kind >> media->endpoint.port;
		} else if (line.starts_with("c=")) {
			read_connection(words, media != nullptr ? media->endpoint : session);
		} else if (is_rtpmap && media != nullptr) {
			read_rtpmap(words, media->codecs);
		}
	}
	std::erase_if(all, [](const Media &one) {
		return one.endpoint.port == 0 || one.endpoint.address == Address{};
	});
}

// oSIP takes quadratic time over a long list, and refuses a message for any header that is odd. So
// it gets the first line and the four headers that are used.
std::string essentials(std::string_view head)
{
	constexpr std::array<std::pair<const char *, const char *>, 4> used{
		{ { "From", "f" }, { "To", "t" }, { "Call-ID", "i" }, { "CSeq", "CSeq" } }
	};
	std::array<std::string, 1 + used.size()> kept;
	std::string *last = kept.data();

	for (std::size_t start = 0, end = 0; start < head.size(); start = end + 1) {
		end = std::min(head.find('\n', start), head.size());

		const std::string line = boost::trim_right_copy(
			std::string(head.substr(start, std::min(end - start, longest_line))));
		const std::string name = boost::trim_right_copy(line.substr(0, line.find(':')));

		if (start != 0 && line.find_first_of(" \t") != 0) {
			const auto *header = std::ranges::find_if(used, [&](auto names) {
				return boost::iequals(name, names.first) ||
				       boost::iequals(name, names.second);
			});

			last = header != used.end() && kept.at(1 + (header - used.data())).empty() ?
				       &kept.at(1 + (header - used.data())) :
				       nullptr;
		}
		if (last != nullptr && last->size() < longest_line)
			*last += line;
	}
	return boost::join(kept, "\r\n") + "\r\n\r\n";
}

void start_parser()
{
	parser_init();
	osip_trace_initialize_func(
		TRACE_LEVEL0, [](const char *, int, osip_trace_level_t, const char *, va_list) {});
}

} // namespace

Codec codec_of(unsigned payload_type, const Codecs &listed)
{
	static const Codecs fixed{
		{ 0, { "PCMU", 8000 } },   { 3, { "GSM", 8000 } },    { 4, { "G723", 8000 } },
		{ 5, { "DVI4", 8000 } },   { 6, { "DVI4", 16000 } },  { 7, { "LPC", 8000 } },
		{ 8, { "PCMA", 8000 } },   { 9, { "G722", 8000 } },   { 10, { "L16", 44100 } },
		{ 11, { "L16", 44100 } },  { 12, { "QCELP", 8000 } }, { 13, { "CN", 8000 } },
		{ 14, { "MPA", 90000 } },  { 15, { "G728", 8000 } },  { 16, { "DVI4", 11025 } },
		{ 17, { "DVI4", 22050 } }, { 18, { "G729", 8000 } },  { 25, { "CelB", 90000 } },
		{ 26, { "JPEG", 90000 } }, { 28, { "nv", 90000 } },   { 31, { "H261", 90000 } },
		{ 32, { "MPV", 90000 } },  { 33, { "MP2T", 90000 } }, { 34, { "H263", 90000 } },
	};

	for (const Codecs *codecs : { &listed, &fixed })
		if (const auto found = codecs->find(payload_type); found != codecs->end())
			return found->second;
	return {};
}

bool looks_like_sip(std::string_view text)
{
	std::size_t letters = 0;

	while (letters < std::min(text.size(), longest_method) && text[letters] >= 'A' &&
	       text[letters] <= 'Z')
		letters++;

	const std::string_view rest = text.substr(letters);

	return letters >= 3 &&
	       (text.starts_with("SIP/2.0 ") ||
		std::ranges::any_of(
			std::array{ " sip:", " sips:", " tel:", " urn:" },
			[&](const char *scheme) { return boost::istarts_with(rest, scheme); }));
}

std::optional<SipMessage> parse_sip(std::string_view text)
{
	static std::once_flag started;
	const std::size_t body = std::min({ text.find("\n\r\n"), text.find("\n\n"), text.size() });
	const std::string head = essentials(text.substr(0, body));
	osip_message_t *parsed = nullptr;

	std::call_once(started, start_parser);
	if (osip_message_init(&parsed) != 0)
		throw std::bad_alloc();

	const std::unique_ptr<osip_message_t, void (*)(osip_message_t *)> owner(parsed,
										osip_message_free);

	if (osip_message_parse(parsed, head.data(), head.size()) != 0 ||
	    parsed->call_id == nullptr || parsed->cseq == nullptr || parsed->from == nullptr ||
	    parsed->to == nullptr)
		return std::nullopt;

	SipMessage message{
		.call_id = field(parsed->call_id->number) +
			   (parsed->call_id->host != nullptr ? '@' + field(parsed->call_id->host) :
							       ""),
		.from = uri_text(parsed->from->url),
		.to = uri_text(parsed->to->url),
		.method = field(parsed->cseq->method),
		.status = static_cast<unsigned>(std::clamp(parsed->status_code, 0, 999)),
		.cseq = static_cast<std::uint32_t>(
			std::strtoul(field(parsed->cseq->number).c_str(), nullptr, 10)),
	};
	std::string tag_name = "tag";
	osip_generic_param_t *tag = nullptr;

	message.is_in_dialog =
		osip_uri_param_get_byname(&parsed->to->gen_params, tag_name.data(), &tag) == 0;
	// The description may be one part of several.
	if (const std::size_t sdp = text.find("\nv=0", body); sdp != std::string_view::npos)
		read_sdp(std::string(text.substr(sdp)), message.media);
	return message;
}
