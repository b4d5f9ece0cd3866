# SPDX-License-Identifier: GPL-2.0-only OR MIT
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ._tables import RawEntry

_Frame: TypeAlias = bytes | bytearray | memoryview

VERSION: str
GROUP_ANY: int
OPEN_BUSY_POLL: int
OPEN_SMALL_PAGES: int
OPEN_NO_QUEUE: int
OPEN_IMMEDIATE: int
JOIN_PROMISC: int
JOIN_NEW: int
JOIN_EXISTING: int
JOIN_PAUSED: int
JOIN_OBSERVE: int

@final
class Packet:
    """One packet of a batch. Each attribute raises ReleasedError once the batch is released."""

    @property
    def data(self) -> bytes:
        """A copy of the captured bytes, from the Ethernet header on."""
    @property
    def time_ns(self) -> int:
        """Nanoseconds since the Unix epoch, or 0 without timestamps."""
    @property
    def length(self) -> int:
        """The length on the wire."""
    @property
    def caplen(self) -> int:
        """The length of data."""
    @property
    def hash(self) -> int:
        """The hash that steered the packet, or 0."""
    @property
    def mark(self) -> int:
        """The mark that the program gave it."""
    @property
    def state(self) -> int:
        """The state that the program gave it."""
    @property
    def ifindex(self) -> int:
        """The index of its device."""
    @property
    def queue(self) -> int:
        """Its hardware queue."""
    @property
    def group(self) -> int:
        """The group that delivered it."""
    @property
    def class_id(self) -> int:
        """The class that it was delivered to."""
    @property
    def outgoing(self) -> bool:
        """Whether this host sent it."""
    @property
    def adapter_time(self) -> bool:
        """Whether time_ns is from the NIC's clock."""
    @property
    def cooked(self) -> bool:
        """Whether a header with no addresses stands in for one that is not Ethernet."""
    @property
    def merged(self) -> bool:
        """Whether it is several frames of the wire that could not be split."""
    def __bytes__(self) -> bytes: ...

@final
class Batch:
    """The packets of one read. The next read, or closing their source, releases them.

    Each array is made when it is asked for, and stays valid after the release.
    """

    @property
    def times(self) -> NDArray[np.int64]:
        """The time_ns of each packet."""
    @property
    def lengths(self) -> NDArray[np.uint32]:
        """The length of each packet on the wire."""
    @property
    def caplens(self) -> NDArray[np.uint32]:
        """The captured length of each packet."""
    @property
    def hashes(self) -> NDArray[np.uint32]:
        """The hash of each packet."""
    @property
    def marks(self) -> NDArray[np.uint32]:
        """The mark of each packet."""
    @property
    def released(self) -> bool: ...
    def release(self) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Packet]: ...
    def __enter__(self) -> Batch: ...
    def __exit__(self, *exception: object) -> None: ...

@final
class Socket:
    def __new__(cls, queue_size: int, snaplen: int, timestamps: int, flags: int, /) -> Socket: ...
    def close(self) -> None: ...
    def fd(self) -> int: ...
    def read(self, timeout: float | None, /) -> Batch: ...
    def stop(self) -> None: ...
    def join(
        self,
        group: int,
        sources: Sequence[str],
        program: str,
        filter: str,
        key: int,
        policy: int,
        direction: int,
        exclusive: bool,
        ingress: int,
        flags: int,
        weight: int,
        classes: int,
        team: int,
        /,
    ) -> int: ...
    def leave(self, group: int, /) -> None: ...
    def bind(self, group: int, source: str, flags: int, /) -> None: ...
    def unbind(self, group: int, source: str, /) -> None: ...
    def pause(self, group: int, /) -> None: ...
    def resume(self, group: int, /) -> None: ...
    def program(self, group: int, /) -> str: ...
    def set_program(self, group: int, program: str, /) -> None: ...
    def set_weight(self, group: int, weight: int, /) -> None: ...
    def set_classes(self, group: int, classes: int, /) -> None: ...
    def set_filter(self, expression: str, /) -> None: ...
    def set_group_filter(self, group: int, expression: str, /) -> None: ...
    def explain_path(self, device: str, /) -> tuple[int, str]: ...
    def add_lane(self, device: str, size: int, thread: bool, pinned: bool, cpu: int, /) -> None: ...
    def send(self, frame: _Frame, time_ns: int, count: int, wait: bool, /) -> bool: ...
    def flush(self) -> None: ...
    def cancel(self) -> None: ...
    def set_egress(self, device: str, /) -> None: ...
    def stats(self) -> dict[str, int]: ...
    def group_stats(self, group: int, /) -> dict[str, Any]: ...
    def map_stats(self, group: int, /) -> list[dict[str, Any]]: ...
    def set_stats(self, group: int, /) -> list[dict[str, Any]]: ...
    def map_lookup(self, group: int, name: str, entries: Sequence[RawEntry], /) -> list[int]: ...
    def map_delete(self, group: int, name: str, entries: Sequence[RawEntry], /) -> list[int]: ...
    def map_set(self, group: int, name: str, entries: Sequence[RawEntry], /) -> None: ...
    def map_walk(self, group: int, name: str, /) -> list[RawEntry]: ...
    def map_registers(self, group: int, name: str, entry: RawEntry, /) -> bytes: ...
    def set_add(self, group: int, name: str, entries: str, /) -> int: ...
    def set_delete(self, group: int, name: str, entries: str, /) -> int: ...
    def set_load(self, group: int, name: str, entries: str, /) -> int: ...
    def set_list(self, group: int, name: str, /) -> list[str]: ...

@final
class Files:
    def __new__(
        cls,
        paths: Sequence[str],
        program: str,
        filter: str,
        snaplen: int,
        key: int,
        classes: int,
        /,
    ) -> Files: ...
    def close(self) -> None: ...
    def read(self) -> Batch: ...
    def stats(self) -> dict[str, Any]: ...
    def map_stats(self) -> list[dict[str, Any]]: ...
    def map_walk(self, name: str, /) -> list[RawEntry]: ...

def check_program(program: str, /) -> None: ...
def frame_key(frame: _Frame, inner: bool, /) -> RawEntry | None: ...
def distinct_count(sketches: Sequence[bytes], /) -> int: ...
