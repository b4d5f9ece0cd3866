// SPDX-License-Identifier: GPL-2.0-only OR MIT
// When each frame is due.
#pragma once

#include <chrono>
#include <cstdint>
#include <random>

struct Pace {
	double packets_per_second = 0, bits_per_second = 0; // 0 for none
	double speed = 0; // of a file's own timing
	bool poisson = false;
	std::uint64_t seed = 0;

	[[nodiscard]] bool is_top_speed() const
	{
		return packets_per_second + bits_per_second + speed == 0;
	}
};

class Pacer {
public:
	explicit Pacer(const Pace &pace)
		: pace_(pace), paced_(!pace.is_top_speed()), random_(pace.seed)
	{
	}

	// On CLOCK_MONOTONIC, or 0 for at once. @captured_ns is the frame's time in its file.
	std::uint64_t due(std::size_t length, std::uint64_t captured_ns)
	{
		return paced_ ? schedule(length, captured_ns) : 0;
	}

	// The next frame is a file's first.
	void rewind() { captured_ns_ = UINT64_MAX; }

private:
	std::uint64_t schedule(std::size_t length, std::uint64_t captured_ns)
	{
		constexpr double ns_per_s = 1e9, never = 1e18;

		if (start_ns_ == 0)
			start_ns_ = std::chrono::steady_clock::now().time_since_epoch() /
				    std::chrono::nanoseconds(1);
		if (pace_.speed > 0 && captured_ns > captured_ns_)
			elapsed_ns_ +=
				static_cast<double>(captured_ns - captured_ns_) / pace_.speed;
		if (captured_ns > captured_ns_ || captured_ns_ == UINT64_MAX)
			captured_ns_ = captured_ns;

		const std::uint64_t time =
			start_ns_ +
			static_cast<std::uint64_t>(std::min<long double>(elapsed_ns_, never));
		const double gap = pace_.bits_per_second > 0 ? 8.0 * static_cast<double>(length) /
								       pace_.bits_per_second :
				   pace_.packets_per_second > 0 ? 1 / pace_.packets_per_second :
								  0;

		elapsed_ns_ += gap * ns_per_s *
			       (pace_.poisson ? std::exponential_distribution<>()(random_) : 1);
		return time;
	}

	Pace pace_;
	bool paced_;
	std::mt19937_64 random_;
	std::uint64_t start_ns_ = 0;
	std::uint64_t captured_ns_ =
		UINT64_MAX; // the latest so far, since a file's times can go back
	long double elapsed_ns_ = 0;
};
