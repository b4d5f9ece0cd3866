# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Sockets, and the groups that they join."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from typing import get_args

from . import _native
from ._errors import Error
from ._native import Batch
from ._options import Direction, Ingress, Policy, Timestamps, class_mask, number_of
from ._stats import GroupStats, MapStats, SetStats, SocketStats
from ._tables import Frame, Map, Set


class Socket:
    """A socket of the module. It needs CAP_NET_RAW, and belongs to the process that opened it.

    One thread at a time may read, and one may send. Any thread may make the other calls.
    A size of 0 means the default. With `queue=False` it only sends or manages groups.
    """

    def __init__(
        self,
        *,
        queue_size: int = 0,
        snaplen: int = 0,
        timestamps: Timestamps = "default",
        queue: bool = True,
        busy_poll: bool = False,
        immediate: bool = False,
        small_pages: bool = False,
    ) -> None:
        flags = (
            (0 if queue else _native.OPEN_NO_QUEUE)
            | (_native.OPEN_BUSY_POLL if busy_poll else 0)
            | (_native.OPEN_IMMEDIATE if immediate else 0)
            | (_native.OPEN_SMALL_PAGES if small_pages else 0)
        )
        self._socket = _native.Socket(queue_size, snaplen, number_of(timestamps, Timestamps), flags)
        self._stopped = False
        self._closed = False
        self._joined: set[int] = set()

    def close(self) -> None:
        """Flush, leave every group and release the last batch. A waiting read returns nothing.

        Another thread's wait in send() or flush() goes on until cancel().
        """
        self._closed = True
        self.stop()
        # A forked child may still have the descriptor, which would keep this socket a member.
        while self._joined:
            with suppress(Error, RuntimeError, ValueError):  # left, inherited or closed
                self._socket.leave(self._joined.pop())
        self._socket.close()

    @property
    def closed(self) -> bool:
        return self._closed

    def fileno(self) -> int:
        """Return a descriptor that is readable when read() would not wait."""
        return self._socket.fd()

    def __enter__(self) -> Socket:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Socket:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self.close)

    def join(
        self,
        *sources: str,
        group: int | None = None,
        program: str | None = None,
        filter: str | None = None,
        promiscuous: bool = False,
        direction: Direction = "default",
        ingress: Ingress = "auto",
        policy: Policy = "default",
        exclusive: bool = False,
        key: int = 0,
        weight: int = 1,
        classes: Iterable[int] = (),
        team: int = 0,
        new: bool = False,
        existing: bool = False,
        paused: bool = False,
        observe: bool = False,
    ) -> Group:
        """Join the group with that id, making it if need be, or else a new one with a free id.

        A source is a device ("eth0"), one hardware queue of it ("eth0/3"), or "any". `program`
        is pfq-lang, and `filter` is an expression as for tcpdump. The rest is as in pfq_join(3).
        """
        flags = (
            (_native.JOIN_PROMISC if promiscuous else 0)
            | (_native.JOIN_NEW if new else 0)
            | (_native.JOIN_EXISTING if existing else 0)
            | (_native.JOIN_PAUSED if paused else 0)
            | (_native.JOIN_OBSERVE if observe else 0)
        )
        joined = self._socket.join(
            _native.GROUP_ANY if group is None else group,
            sources,
            program or "",
            filter or "",
            key,
            number_of(policy, Policy),
            number_of(direction, Direction),
            exclusive,
            number_of(ingress, Ingress),
            flags,
            weight,
            class_mask(classes),
            team,
        )
        self._joined.add(joined)
        return self.group(joined)

    def group(self, id: int) -> Group:
        """Refer to a group without joining it, which is enough to read its statistics and maps."""
        return Group(self._socket, id)

    def set_filter(self, expression: str | None) -> None:
        """Replace the group's filter for this socket, or with None go back to it."""
        self._socket.set_filter(expression or "")

    def explain_path(self, device: str) -> tuple[Ingress, str]:
        """Return a device's receive path and, if that is the tap, the cause and the cure."""
        path, reason = self._socket.explain_path(device)
        return get_args(Ingress)[path], reason

    def stats(self) -> SocketStats:
        """Return the counts since the socket was opened."""
        return SocketStats(**self._socket.stats())

    def read(self, timeout: float | None = None) -> Batch:
        """Release the last batch, and return all that has arrived.

        It waits for a first packet for `timeout` seconds, or without limit. The batch is empty
        only after that time, stop() or close().
        """
        return self._socket.read(timeout)

    async def read_async(self) -> Batch:
        """Read, and let the event loop do the waiting. Cancelling it loses no packet."""
        await asyncio.sleep(0)  # A busy link must not starve other tasks.
        batch = self.read(0)
        while not batch and not self._stopped:
            await self._until_ready(to_send=False)
            if not self._closed:
                batch = self.read(0)
        return batch

    def stop(self) -> None:
        """Make no read wait any longer, and end iteration after what has already arrived.

        A signal handler or another thread may call it.
        """
        self._stopped = True
        self._socket.stop()

    def __iter__(self) -> Iterator[Batch]:
        """Yield batches that are not empty, until stop() or close()."""
        last = False
        while not last:
            last = self._stopped
            try:
                batch = self.read()
            except ValueError:
                if self._closed:
                    return
                raise
            if batch:
                yield batch

    async def __aiter__(self) -> AsyncIterator[Batch]:
        last = False
        while not last:
            last = self._stopped
            try:
                batch = await self.read_async()
            except ValueError:
                if self._closed:
                    return
                raise
            if batch:
                yield batch

    async def _until_ready(self, *, to_send: bool) -> None:
        loop = asyncio.get_running_loop()
        ready = asyncio.Event()
        # The loop watches a duplicate, which stays valid if the socket is closed meanwhile.
        descriptor = os.dup(self.fileno())
        try:
            (loop.add_writer if to_send else loop.add_reader)(descriptor, ready.set)
            await ready.wait()
        finally:
            (loop.remove_writer if to_send else loop.remove_reader)(descriptor)
            os.close(descriptor)

    def add_lane(
        self, device: str, *, queue_size: int = 0, thread: bool = False, cpu: int | None = None
    ) -> None:
        """Add a transmit queue. With a kernel `thread` it sends by itself, on `cpu` if given.

        Without one, it sends when it is full or flushed.
        """
        self._socket.add_lane(device, queue_size, thread, cpu is not None, cpu or 0)

    def send(self, frame: Frame, *, at_ns: int = 0, count: int = 1, wait: bool = True) -> bool:
        """Queue a frame to be sent `count` times, not before `at_ns` of time.monotonic_ns().

        It returns False if there is no room and it is not to wait.
        """
        return self._socket.send(frame, at_ns, count, wait)

    async def send_async(self, frame: Frame, *, at_ns: int = 0, count: int = 1) -> None:
        """Send, and let the event loop wait for room. It is meant for lanes with a thread."""
        while not self.send(frame, at_ns=at_ns, count=count, wait=False):
            await self._until_ready(to_send=True)

    def flush(self) -> None:
        """Wait until the driver has every queued frame, and raise Error if any has failed."""
        self._socket.flush()

    def cancel(self) -> None:
        """Discard the queued frames, which ends another thread's wait in send() or flush()."""
        self._socket.cancel()

    def set_egress(self, device: str) -> None:
        """Send on a device whatever groups steer to this socket, which must have no queue."""
        self._socket.set_egress(device)


class Group:
    """A group, as one socket sees it. At the end of a `with` block the socket leaves it."""

    def __init__(self, socket: _native.Socket, id: int) -> None:
        self._socket = socket
        self.id = id

    def __enter__(self) -> Group:
        return self

    def __exit__(self, *exception: object) -> None:
        self.leave()

    def leave(self) -> None:
        """Leave the group. What it has already put in the queue can still be read."""
        self._socket.leave(self.id)

    def bind(self, source: str, *, promiscuous: bool = False) -> None:
        """Add a source."""
        self._socket.bind(self.id, source, _native.JOIN_PROMISC if promiscuous else 0)

    def unbind(self, source: str) -> None:
        """Remove a source."""
        self._socket.unbind(self.id, source)

    def pause(self) -> None:
        """Make the group see no packets until resume()."""
        self._socket.pause(self.id)

    def resume(self) -> None:
        """End a pause."""
        self._socket.resume(self.id)

    def program(self) -> str | None:
        """Return the text of the program, if there is one."""
        return self._socket.program(self.id) or None

    def set_program(self, program: str | None) -> None:
        """Swap or remove the program. Each packet meets either the old one or the new."""
        self._socket.set_program(self.id, program or "")

    def set_filter(self, expression: str | None) -> None:
        """Replace or remove the filter of the members that have none of their own."""
        self._socket.set_group_filter(self.id, expression or "")

    def set_weight(self, weight: int) -> None:
        """Change this socket's share, from 1 to 255."""
        self._socket.set_weight(self.id, weight)

    def set_classes(self, classes: Iterable[int]) -> None:
        """Change the classes that this socket receives."""
        self._socket.set_classes(self.id, class_mask(classes))

    def map(self, name: str) -> Map:
        """Refer to a map of the program."""
        return Map(self._socket, self.id, name)

    def set(self, name: str) -> Set:
        """Refer to a set of the program."""
        return Set(self._socket, self.id, name)

    def stats(self) -> GroupStats:
        """Return the counts since the group was made."""
        return GroupStats(**self._socket.group_stats(self.id))

    def map_stats(self) -> list[MapStats]:
        """Describe each map of the program."""
        return [MapStats(**each) for each in self._socket.map_stats(self.id)]

    def set_stats(self) -> list[SetStats]:
        """Describe each set of the program."""
        return [SetStats(**each) for each in self._socket.set_stats(self.id)]
