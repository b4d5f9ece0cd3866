# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""In the guest: capture a replay on igb, and compare every byte. It needs only the package."""

import subprocess
import sys
import tempfile

import pfq
from support import conversations, write_pcap

frames = conversations(flows=50, rounds=20)
got, size, hashes = [], 0, set()

with tempfile.NamedTemporaryFile() as file, pfq.Socket() as socket:
    socket.join("igb", program="steer_flow", promiscuous=True)
    subprocess.run(["nic", "igb", "stock"], check=True)
    subprocess.run(["lab-traffic", "igb", write_pcap(file.name, frames)], check=True)
    while len(got) < len(frames) and (batch := socket.read(30)):
        got += [packet.data for packet in batch]
        size += int(batch.lengths.sum())
        hashes.update(batch.hashes.tolist())

assert pfq.__file__.startswith(sys.prefix)
assert got == frames, f"{len(got)} of {len(frames)} frames came, or some differ"
assert (size, len(hashes)) == (sum(map(len, frames)), 50)
print(f"{pfq.__file__} captured all {len(got)} frames of the replay")
