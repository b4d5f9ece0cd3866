# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Count conversations in several processes until Ctrl-C: workers.py DEVICE WORKERS

The group steers both directions of a flow to one worker, so the workers share nothing.
"""

from __future__ import annotations

import signal
import sys
from multiprocessing import Barrier, Process, synchronize

import pfq

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def work(number: int, group_id: int, joined: synchronize.Barrier) -> None:
    flows: set[int] = set()
    packets = size = 0

    with pfq.Socket(snaplen=64) as socket:
        socket.join(group=group_id, existing=True)
        signal.signal(signal.SIGTERM, lambda *_: socket.stop())
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        joined.wait()
        for batch in socket:
            packets += len(batch)
            size += int(batch.lengths.sum())
            flows.update(batch.hashes.tolist())
        lost = socket.stats().lost
    sys.stdout.write(
        f"worker {number}: {len(flows)} flows, {packets} packets, {size} bytes, {lost} lost\n"
    )


def main(device: str, count: int) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    with pfq.Socket(queue=False) as manager:
        # The group stays paused until every worker is in, so that no flow moves between them.
        group = manager.join(
            device, program="inner steer_flow", policy="shared", promiscuous=True, paused=True
        )
        joined = Barrier(count + 1, timeout=60)
        workers = [
            Process(target=work, args=(n, group.id, joined), daemon=True) for n in range(count)
        ]
        for worker in workers:
            worker.start()
        joined.wait()
        group.resume()
        print(f"capturing on {device} in group {group.id}", file=sys.stderr)

        signal.sigwait(STOP_SIGNALS)
        group.pause()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


if __name__ == "__main__":
    if len(sys.argv) != 3 or not sys.argv[2].isdigit():
        sys.exit(__doc__)
    try:
        main(sys.argv[1], int(sys.argv[2]))
    except pfq.Error as error:
        sys.exit(str(error))
