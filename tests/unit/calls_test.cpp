// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq flows --calls.
#include <gmock/gmock.h>

#include <random>

#include "flows.hpp"

using namespace frames;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

constexpr const char *caller = "10.0.0.1", *callee = "10.0.0.2";

Bytes bytes_in(const std::string &text)
{
	return { text.begin(), text.end() };
}

std::string sdp(const std::string &address, unsigned port)
{
	return "v=0\r\no=- 1 1 IN IP4 " + address + "\r\ns=-\r\nc=IN IP4 " + address +
	       "\r\nt=0 0\r\nm=audio " + std::to_string(port) +
	       " RTP/AVP 8 96 101\r\na=rtpmap:96 opus/48000/2\r\na=rtpmap:101 "
	       "telephone-event/8000\r\n";
}

// @start is a method or a status.
std::string sip(const std::string &start, const std::string &id, const std::string &cseq,
		const std::string &body = "", const std::string &from = "<sip:100@a.example>")
{
	return (std::isdigit(start[0]) != 0 ? "SIP/2.0 " + start + " Reason" :
					      start + " sip:200@b.example SIP/2.0") +
	       "\r\nVia: SIP/2.0/UDP 10.0.0.1;branch=z9hG4bK1\r\nFrom: " + from +
	       ";tag=1\r\nTo: <sip:200@b.example>\r\nCall-ID: " + id + "\r\nCSeq: " + cseq +
	       (body.empty() ? "" : "\r\nContent-Type: application/sdp") +
	       "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

StampedFrame by_udp(double time, const std::string &text)
{
	const bool back = text.starts_with("SIP/");

	return { at(time), ether(ip(back ? callee : caller, back ? caller : callee,
				    udp(5060, 5060, bytes_in(text)))) };
}

Bytes media(bool back, unsigned port, unsigned type, unsigned sequence, std::uint32_t timestamp)
{
	const Bytes packet = Bytes{ 0x80, std::uint8_t(type) } + big_endian(sequence, 2) +
			     big_endian(timestamp, 4) + big_endian(port + (back ? 1 : 0), 4) +
			     payload(160);

	return ether(ip(back ? callee : caller, back ? caller : callee, udp(port, port, packet)));
}

// Each stream's packets, loss and greatest jitter, by its SSRC.
void expect_tsharks_streams(const std::string &file, std::size_t count,
			    const std::string &options = "")
{
	std::map<std::int64_t, std::vector<std::string>> theirs;
	std::istringstream lines(
		sh("tshark -n -q -z rtp,streams -r " + file + options +
		   " | sed 's/.* 0x/0x/; s/([^)]*)//; s/, /,/g; s/ *X* *$//; /^0x/!d'"));

	for (std::string line; std::getline(lines, line);)
		boost::split(theirs[std::stoll(line, nullptr, 16)], line, boost::is_space(),
			     boost::token_compress_on);
	ASSERT_EQ(theirs.size(), count);
	for (const char *threads : { " -t 1", " -t 4" }) {
		std::size_t seen = 0;

		for (const auto &call : json_lines(sh("pfq flows --calls -r " + file + threads)))
			for (const auto &stream : call.at("streams").as_array()) {
				const auto row = theirs.at(stream.at("ssrc").as_int64()).end();

				EXPECT_EQ(values(stream.as_object(), "packets lost"),
					  row[-8] + " " + row[-7]);
				EXPECT_NEAR(stream.at("mean_jitter_ms").as_double(),
					    std::stod(row[-2]), 0.02 * std::stod(row[-2]) + 0.002);
				EXPECT_NEAR(stream.at("max_jitter_ms").as_double(),
					    std::stod(row[-1]), options.empty() ? 0.002 : 0.06);
				seen++;
			}
		EXPECT_EQ(seen, count);
	}
}

TEST(Calls, ThePublicCallsAgreeWithTshark)
{
	SKIP_WITHOUT_CAPTURES();
	// By the signalling, tshark takes the last 27 packets of one stream for a fax. Its
	// jitter also differs a little after a tone.
	expect_tsharks_streams(
		captures_folder() / "sip-rtp-two-way.pcap", 2,
		" --disable-protocol sip --disable-protocol megaco -d udp.port==15580,rtp");
	expect_tsharks_streams(captures_folder() / "sip-rtp-rtcp.pcap", 1);
	EXPECT_THAT(values(json_lines(sh("pfq flows --calls -r " +
					 (captures_folder() / "sip-rtp-rtcp.pcap").string())),
			   "status"),
		    ElementsAre("408", "403", "403", "480"));
}

TEST(Calls, KnownLossIsFoundAndJitterAgreesWithTshark)
{
	std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed)
	std::vector<StampedFrame> all;

	for (unsigned call = 0; call < 12; call++) {
		const std::string id = "call" + std::to_string(call);
		const unsigned port = 20000 + 2 * call, type = call % 2 == 0 ? 8 : 96;

		all.push_back(by_udp(call, sip("INVITE", id, "1 INVITE", sdp(caller, port))));
		all.push_back(by_udp(call + 1, sip("200", id, "1 INVITE", sdp(callee, port))));
		for (unsigned i = 0; i < 600; i++)
			if (i % 40 != 20 || i / 40 >= call)
				all.push_back(
					{ at(call + 1) +
						  (i / 2 * 20'000ULL + random() % 8000) * 1000,
					  media(i % 2 != 0, port, type, 65400 + i / 2,
						0xffff0000 + i / 2 * (type == 8 ? 160 : 960)) });
		all.push_back(by_udp(call + 8, sip("BYE", id, "2 BYE")));
	}
	std::ranges::stable_sort(all, {}, &StampedFrame::time_ns);
	expect_tsharks_streams(write_timed("calls.pcap", all), 24);

	const Objects calls = flows_of(all, "--calls -t 4");

	ASSERT_EQ(calls.size(), 12U);
	for (unsigned call = 0; call < 12; call++)
		EXPECT_EQ(values(calls[call], "from to src duration outcome codecs lost"),
			  std::string("sip:100@a.example sip:200@b.example 10.0.0.1 7 answered ") +
				  (call % 2 == 0 ? "PCMA " : "opus ") + std::to_string(call));
}

TEST(Calls, TheOutcomeIsThatOfTheLastAttempt)
{
	const std::pair<std::vector<std::string>, std::string> cases[] = {
		{ { "180 1 INVITE", "486 1 INVITE" }, "busy 486 closed" },
		{ { "CANCEL 1 CANCEL", "200 1 CANCEL", "487 1 INVITE" }, "cancelled 487 closed" },
		{ { "407 1 INVITE", "INVITE 2 INVITE", "407 1 INVITE", "200 2 INVITE" },
		  "answered 200 stopped" },
		{ { "200 1 INVITE", "INVITE 2 INVITE", "488 2 INVITE", "BYE 3 BYE" },
		  "answered 200 closed" },
		{ { "404 1 INVITE" }, "failed 404 closed" },
		{ { "603 1 INVITE" }, "declined 603 closed" },
		{ { "INVITE 1 INVITE", "180 1 INVITE" }, "unanswered null stopped" },
	};

	for (const auto &[steps, outcome] : cases) {
		std::vector all{ by_udp(0, sip("REGISTER", "other", "1 REGISTER")),
				 by_udp(0, sip("INVITE", "x", "1 INVITE")) };

		for (const std::string &step : steps)
			all.push_back(by_udp(1, sip(step.substr(0, step.find(' ')), "x",
						    step.substr(step.find(' ') + 1))));
		EXPECT_THAT(values(flows_of(all, "--calls"), "outcome status end_reason"),
			    ElementsAre(outcome));
	}
}

TEST(Calls, AnOutageIsLossAndSilenceEndsACallWithNoBye)
{
	std::vector all{ by_udp(0, sip("INVITE", "x", "1 INVITE", sdp(caller, 4000))),
			 by_udp(0, sip("200", "x", "1 INVITE")) };

	for (const unsigned i : { 0, 1, 2, 3503, 3504 })
		all.push_back({ at(1 + i * 0.02), media(true, 4000, 8, i, 160 * i) });
	all.push_back({ at(7200), media(true, 4000, 8, 1, 1) });
	EXPECT_THAT(values(flows_of(all, "--calls"), "packets lost end_reason"),
		    ElementsAre("5 3500 idle"));
}

TEST(Calls, OneThatBeganBeforeTheCaptureIsMarkedAndOddHeadersDoNotMatter)
{
	std::string invite = sip("INVITE", "x", "7 INVITE");

	boost::replace_first(invite, "To: <sip:200@b.example>",
			     "Contact: <<\r\nt :\r\n <sip:200@b.example>;tag=2");
	EXPECT_THAT(values(flows_of({ by_udp(0, invite), by_udp(1, sip("491", "x", "7 INVITE")),
				      by_udp(61, sip("BYE", "x", "8 BYE")) },
				    "--calls"),
			   "to outcome partial duration"),
		    ElementsAre("sip:200@b.example answered 1 60"));
}

TEST(Calls, SipOverTcpIsFoundHoweverItIsCutRepeatedOrReordered)
{
	std::vector<StampedFrame> all;
	const std::size_t size = sip("INVITE", "1000", "1 INVITE", sdp(caller, 4000)).size();

	for (unsigned cut = 1; cut < size + 40; cut++) {
		const std::string id = std::to_string(1000 + cut);
		const std::string text = sip("INVITE", id, "1 INVITE", sdp(caller, 4000)) +
					 "\r\n\r\n" + sip("CANCEL", id, "1 CANCEL");
		const auto add = [&](const Layer &layer) {
			all.push_back({ at(cut), ether(ip(caller, callee, layer)) });
		};
		const unsigned port = cut > 20 && cut % 2 == 0 ? 5080 : 5060;
		Layer syn = segment(cut, port, 0xffffff00 - 1, {});
		std::array parts{ segment(cut, port, 0xffffff00, bytes_in(text.substr(0, cut))),
				  segment(cut, port, 0xffffff00 + cut,
					  bytes_in(text.substr(cut))) };

		syn.bytes[13] = 0x02;
		add(syn);
		if (cut % 2 != 0)
			add(parts[1]);
		add(parts[0]);
		add(parts[0]);
		add(parts[1]);
	}
	EXPECT_THAT(values(flows_of(all, "--calls -t 4"), "outcome"),
		    testing::AllOf(testing::SizeIs(size + 39), testing::Each("cancelled")));
}

TEST(Calls, AFragmentedInviteNamesItsMediaAlsoInsideATunnel)
{
	const Layer invite =
		udp(5060, 5060, bytes_in(sip("INVITE", "x", "1 INVITE", sdp(caller, 4000))));

	for (std::vector<Layer> pieces :
	     { fragments(caller, callee, invite, 1, 120),
	       fragments("::1", "::2", gtp(1, ip(caller, callee, invite)), 1, 160) }) {
		std::vector<StampedFrame> all;

		std::swap(pieces.front(), pieces.back());
		all.reserve(pieces.size() + 1);
		for (const Layer &piece : pieces)
			all.push_back({ at(0), ether(piece) });
		all.push_back({ at(1), media(true, 4000, 96, 1, 1) });
		EXPECT_THAT(values(flows_of(all, "--calls -t 4"), "codecs packets"),
			    ElementsAre("opus 1"));
	}
}

TEST(Calls, TextFromPacketsStaysText)
{
	const std::vector all{ by_udp(0, sip("INVITE", "=cmd(\"a\",\\\x1b[2J\xff)", "1 INVITE", "",
					     "<sip:a%0Ab:secret@h>")) };

	EXPECT_THAT(values(flows_of(all, "--calls"), "call_id from"),
		    ElementsAre("=cmd(\"a\",\\?[2J) sip:a?b@h"));
	EXPECT_THAT(sh("pfq flows --calls --csv -r " + write_timed("text.pcap", all)),
		    HasSubstr("\n\"'=cmd(\"\"a\"\",\\?[2J)\",\"sip:a?b@h\","));
}

TEST(Calls, DamagedMessagesAreCountedAndHarmNoOtherCall)
{
	std::mt19937 random(5); // NOLINT(bugprone-random-generator-seed)
	std::vector<StampedFrame> all{ by_udp(0, sip("INVITE", "good", "1 INVITE")) };

	for (unsigned i = 0; i < 5000; i++) {
		std::string text = sip("INVITE", std::to_string(i), "1 INVITE", sdp(caller, 4000));

		for (unsigned left = 1 + random() % 4; left > 0; left--)
			text.replace(random() % text.size(), random() % 9, random() % 3,
				     std::string_view("\r\n<>;:\"% 9\0", 11)[random() % 11]);
		all.push_back(i % 2 == 0 ?
				      by_udp(1, text) :
				      StampedFrame{ at(1), ether(ip(caller, callee,
								    segment(1, 5060, i * 190,
									    bytes_in(text)))) });
	}
	all.push_back(by_udp(2, sip("486", "good", "1 INVITE")));

	const Result result = run("pfq flows --calls -r " + write_timed("damaged.pcap", all));

	EXPECT_THAT(values(json_lines(result.out), "call_id outcome"),
		    testing::Contains("good busy"));
	EXPECT_THAT(result.err, testing::ContainsRegex("[0-9]{3} malformed SIP messages"));
}

} // namespace
