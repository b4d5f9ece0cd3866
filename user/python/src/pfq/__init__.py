# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Capture and send packets through PFQ, or run its programs on capture files."""

from . import _native
from ._errors import Error, ReleasedError
from ._files import FileCapture, check_program
from ._native import Batch, Packet
from ._socket import Group, Socket
from ._stats import GroupStats, MapStats, ProgramStats, SetStats, SocketStats
from ._tables import Key, Map, Set, distinct_count, frame_key

__version__: str = _native.VERSION

__all__ = [
    "Batch",
    "Error",
    "FileCapture",
    "Group",
    "GroupStats",
    "Key",
    "Map",
    "MapStats",
    "Packet",
    "ProgramStats",
    "ReleasedError",
    "Set",
    "SetStats",
    "Socket",
    "SocketStats",
    "check_program",
    "distinct_count",
    "frame_key",
]
