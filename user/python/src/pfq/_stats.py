# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Statistics. Each field is its namesake in <linux/pfq.h>."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SocketStats:
    """`offered` is the sum of `delivered`, `filtered` and `lost`."""

    offered: int
    delivered: int
    filtered: int
    lost: int
    truncated: int
    bytes: int
    queue_size: int
    page_size: int
    snaplen: int
    id: int
    sent: int
    failed: int
    cancelled: int
    sent_bytes: int
    failed_length: int
    failed_link: int


@dataclass(frozen=True)
class ProgramStats:
    """`seen` is the sum of `dropped`, `unclaimed` and `steered`."""

    seen: int
    dropped: int
    unclaimed: int
    steered: int
    stray_fragments: int
    fallbacks: int
    counters: list[int]


@dataclass(frozen=True)
class GroupStats(ProgramStats):
    """What a group's program has done, and what is known only of a live group."""

    to_host: int
    forwarded: int
    forward_failed: int
    queue_full: int
    abandoned: int
    members: int
    workers: int
    observers: int
    devices: int
    exclusive: int
    paused: int
    has_program: int


@dataclass(frozen=True)
class MapStats:
    name: str
    entries: int
    capacity: int
    evicted: int
    idle_ms: int
    memory: int


@dataclass(frozen=True)
class SetStats:
    name: str
    entries: int
    memory: int
    generation: int
