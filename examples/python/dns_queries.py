# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Print the DNS queries of a device or a capture file with dpkt: dns_queries.py DEVICE|FILE

The filter runs before Python does, so dpkt parses only the packets that matter.
"""

import os
import sys
from ipaddress import ip_address

import dpkt

import pfq

QUERIES = "udp dst port 53"


def print_queries(source: pfq.Socket | pfq.FileCapture) -> None:
    for batch in source:
        for packet in batch:
            try:
                ip = dpkt.ethernet.Ethernet(packet.data).data
                questions = dpkt.dns.DNS(ip.data.data).qd
            except (dpkt.UnpackError, AttributeError, IndexError, UnicodeError):
                continue  # It is damaged, or is not DNS.
            for question in questions:
                # The sender chose the name, so its control characters are shown escaped.
                print(packet.time_ns // 10**9, ip_address(ip.src), ascii(question.name))
        sys.stdout.flush()


def main(name: str) -> None:
    if os.path.isfile(name):
        with pfq.FileCapture(name, filter=QUERIES) as files:
            print_queries(files)
        return
    with pfq.Socket() as socket:
        socket.join(name, filter=QUERIES, direction="both", promiscuous=True)
        print(f"capturing on {name}", file=sys.stderr)
        print_queries(socket)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        main(sys.argv[1])
    except pfq.Error as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
