# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Frames, capture files and child processes for the tests."""

import struct
import subprocess
import sys
from ipaddress import ip_address
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"
START_NS = 1_700_000_000 * 10**9
STEP_NS = 1001


def udp(source="10.0.0.1", destination="10.0.0.2", ports=(1000, 2000), payload=bytes(18)):
    source, destination = ip_address(source), ip_address(destination)
    datagram = struct.pack("!4H", *ports, 8 + len(payload), 0) + payload
    if source.version == 4:
        header = struct.pack("!HBBHIBBH", 0x0800, 0x45, 0, 20 + len(datagram), 0, 64, 17, 0)
    else:
        header = struct.pack("!HIHBB", 0x86DD, 6 << 28, len(datagram), 17, 64)
    macs = bytes.fromhex("020000000099020000000098")
    return macs + header + source.packed + destination.packed + datagram


def conversations(flows, rounds):
    """Frames that all differ. Frame n is of flow n % flows, and every other round is of replies."""
    frames = []
    for n in range(flows * rounds):
        way = -1 if n // flows % 2 else 1
        hosts, ports = ("10.0.0.1", "10.0.0.2")[::way], (1000 + n % flows, 80)[::way]
        frames.append(udp(*hosts, ports, n.to_bytes(18 + n % 301, "big")))
    return frames


def dns_query(name):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    message = struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, 1, 1)
    return udp(ports=(5000, 53), payload=message)


def write_pcap(path, frames):
    with open(path, "wb") as file:
        file.write(struct.pack("<IHHIIII", 0xA1B23C4D, 2, 4, 0, 0, 262144, 1))
        for n, frame in enumerate(frames):
            time = divmod(START_NS + n * STEP_NS, 10**9)
            file.write(struct.pack("<4I", *time, len(frame), len(frame)) + frame)
    return path


def frames_of(source):
    return [packet.data for batch in source for packet in batch]


def take(socket, count):
    frames = []
    while len(frames) < count:
        batch = socket.read(30)
        assert batch, f"only {len(frames)} of {count} frames came"
        frames += [packet.data for packet in batch]
    return frames


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120)
