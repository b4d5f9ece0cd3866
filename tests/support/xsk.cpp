// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "xsk.hpp"

#include <linux/if_xdp.h>
#include <net/if.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cstring>
#include <memory>

#include "network.hpp"

namespace {

// Of transmit metadata, which the build machine's headers may be too old to have.
constexpr std::uint32_t umem_has_metadata = 1 << 2;
constexpr std::uint32_t frame_has_metadata = 1 << 1;
constexpr std::uint64_t wants_time = 1 << 0;
constexpr std::uint32_t metadata_len = 16;

struct Umem {
	const void *address;
	std::uint64_t len;
	std::uint32_t chunk_size, headroom, flags, metadata_len;
};

constexpr std::uint32_t page_size = 4096;

auto map_page(int flags, int fd = -1, off_t offset = 0)
{
	void *page = mmap(nullptr, page_size, PROT_READ | PROT_WRITE, flags, fd, offset);
	const auto unmap = [](std::uint8_t *memory) { munmap(memory, page_size); };

	must(page == MAP_FAILED ? -1 : 0, "mmap");
	return std::unique_ptr<std::uint8_t, decltype(unmap)>(static_cast<std::uint8_t *>(page),
							      unmap);
}

void send_first_chunk(int fd, std::uint32_t len)
{
	const auto ring = map_page(MAP_SHARED, fd, XDP_PGOFF_TX_RING);
	const xdp_desc frame{ metadata_len, len, frame_has_metadata };
	const std::uint32_t produced = 1;
	xdp_mmap_offsets offsets{};
	socklen_t size = sizeof(offsets);

	must(getsockopt(fd, SOL_XDP, XDP_MMAP_OFFSETS, &offsets, &size), "AF_XDP's offsets");
	memcpy(ring.get() + offsets.tx.desc, &frame, sizeof(frame));
	memcpy(ring.get() + offsets.tx.producer, &produced, sizeof(produced));
	must(send(fd, nullptr, 0, MSG_DONTWAIT), "sending on AF_XDP");
}

} // namespace

bool send_asking_for_time(const std::string &device, const Bytes &frame)
{
	const auto chunk = map_page(MAP_PRIVATE | MAP_ANONYMOUS);
	const Descriptor fd(must(socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0), "AF_XDP"));
	const Umem umem{ chunk.get(), page_size, page_size, 0, umem_has_metadata, metadata_len };
	const sockaddr_xdp address{ AF_XDP, XDP_COPY, if_nametoindex(device.c_str()) };
	const int entries = 1;
	const int registered = setsockopt(fd, SOL_XDP, XDP_UMEM_REG, &umem, sizeof(umem));

	if (registered < 0 && errno == EINVAL)
		return false;
	must(registered, "AF_XDP's memory");
	for (const int ring : { XDP_UMEM_FILL_RING, XDP_UMEM_COMPLETION_RING, XDP_TX_RING })
		must(setsockopt(fd, SOL_XDP, ring, &entries, sizeof(entries)), "AF_XDP's ring");
	must(bind(fd, reinterpret_cast<const sockaddr *>(&address), sizeof(address)), "bind");
	memcpy(chunk.get(), &wants_time, sizeof(wants_time));
	memcpy(chunk.get() + metadata_len, frame.data(), frame.size());
	send_first_chunk(fd, frame.size());
	return true;
}
