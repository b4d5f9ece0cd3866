# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The exceptions that the extension raises."""


class Error(OSError):
    """A refusal by the library or the module. Its text gives the cause and any cure.

    `errno` is None if the fault is in a capture file, a filter or a program for files.
    """

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class ReleasedError(ValueError):
    """A batch, or one of its packets, was used after the batch had been released."""
