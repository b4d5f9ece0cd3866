# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""counter.py READER DEVICE [PATH]: sums lengths until SIGTERM.

It then prints the packets, the bytes and its run time. All readers but `arrays` fetch each
packet's bytes. The bindings of libpcap get the buffer and timeout of tests/bench/pcap_counter.c.
"""

import select
import signal
import struct
import sys
import time

BUFFER_SIZE = 32 << 20
TIMEOUT_MS = 100


def announce(stop):
    global start
    signal.signal(signal.SIGTERM, lambda *_: stop())
    print("capturing", file=sys.stderr)
    start = time.process_time_ns()


def open_pfq(device, path):
    import pfq

    socket = pfq.Socket()
    socket.read(0).lengths.sum()  # This imports NumPy.
    socket.join(device, ingress=path)
    announce(socket.stop)
    return socket


def arrays(device, path):
    packets = size = 0
    for batch in open_pfq(device, path):
        packets += len(batch)
        size += int(batch.lengths.sum())
    return packets, size


def iterating(device, path):
    packets = size = 0
    for batch in open_pfq(device, path):
        for packet in batch:
            packets += 1
            size += len(packet.data)
    return packets, size


def while_readable(descriptor):
    stopped = []
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    announce(lambda: stopped.append(True))
    while not stopped:
        if poll.poll(TIMEOUT_MS):
            yield


def open_pcapy(device):
    import pcapy

    handle = pcapy.create(device)
    handle.set_snaplen(65535)
    handle.set_buffer_size(BUFFER_SIZE)
    handle.set_timeout(TIMEOUT_MS)
    handle.activate()
    handle.setnonblock(1)
    return handle


def dispatched(handle, descriptor):
    packets = size = 0

    def count(_, data):
        nonlocal packets, size
        packets += 1
        size += len(data)

    for _ in while_readable(descriptor):
        handle.dispatch(-1, count)
    return packets, size


def pcapy(device):
    handle = open_pcapy(device)
    return dispatched(handle, handle.getfd())


def pcapy_batch(device):
    handle = open_pcapy(device)
    packets = size = 0
    for _ in while_readable(handle.getfd()):
        frames, places = handle.next_batch(4096)
        for _, _, offset, caplen in struct.iter_unpack("=4I", places):
            packets += 1
            size += len(frames[offset : offset + caplen])
    return packets, size


def pypcap(device):
    import pcap

    handle = pcap.pcap(device, timeout_ms=TIMEOUT_MS, buffer_size=BUFFER_SIZE)
    handle.setnonblock(True)
    return dispatched(handle, handle.fileno())


READERS = {each.__name__: each for each in (arrays, iterating, pcapy, pcapy_batch, pypcap)}
totals = READERS[sys.argv[1]](*sys.argv[2:])
print(*totals, time.process_time_ns() - start, sep=", ")
