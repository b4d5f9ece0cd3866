# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Programs on capture files, with no module and no privilege."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import fields

from . import _native
from ._native import Batch
from ._options import class_mask
from ._stats import MapStats, ProgramStats
from ._tables import Key, unpack_entries


def check_program(program: str) -> None:
    """Compile a program and read the files of its sets, and raise Error if that fails."""
    _native.check_program(program)


class FileCapture:
    """Reads pcap and pcapng files, plain or compressed, through the module's own engine.

    The files are read one after another, and "-" is standard input. The program and the filter
    see whole frames, whatever `snaplen` is. Hashes are the same on each run with the same `key`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *more: str | os.PathLike[str],
        program: str | None = None,
        filter: str | None = None,
        snaplen: int = 0,
        key: int = 0,
        classes: Iterable[int] = (),
    ) -> None:
        paths = [os.fsdecode(each) for each in (path, *more)]
        self._files = _native.Files(
            paths, program or "", filter or "", snaplen, key, class_mask(classes)
        )

    def close(self) -> None:
        """Close the files and release the last batch."""
        self._files.close()

    def __enter__(self) -> FileCapture:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> FileCapture:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def read(self) -> Batch:
        """Release the last batch and return the next, which is empty only at the end.

        A damaged file gives its whole packets, and then one read raises Error.
        """
        return self._files.read()

    def __iter__(self) -> Iterator[Batch]:
        while batch := self.read():
            yield batch

    async def __aiter__(self) -> AsyncIterator[Batch]:
        """Let other tasks run between two batches. A read itself holds up the event loop."""
        for batch in self:
            yield batch
            await asyncio.sleep(0)

    def stats(self) -> ProgramStats:
        """Return what the program has done so far."""
        counts = self._files.stats()
        return ProgramStats(**{field.name: counts[field.name] for field in fields(ProgramStats)})

    def map_stats(self) -> list[MapStats]:
        """Describe each map of the program."""
        return [MapStats(**each) for each in self._files.map_stats()]

    def map_entries(self, name: str) -> dict[Key, int]:
        """Return the entries of a map, at the time of the last packet that was read."""
        return unpack_entries(self._files.map_walk(name))
