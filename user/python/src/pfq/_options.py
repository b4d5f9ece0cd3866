# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Options that <linux/pfq.h> has as enumerations and masks."""

from collections.abc import Iterable
from typing import Literal, get_args

# The words of each are in the order of the enumeration's values.
Timestamps = Literal["default", "none", "batch", "packet", "adapter", "spread"]
Policy = Literal["default", "private", "restricted", "shared"]
Direction = Literal["default", "in", "out", "both"]
Ingress = Literal["auto", "tap", "driver", "xdp"]

_CLASSES = range(64)


def number_of(word: str, choices: object) -> int:
    words = get_args(choices)
    if word not in words:
        raise ValueError(f"{word!r} is not one of {', '.join(words)}")
    return words.index(word)


def class_mask(classes: Iterable[int]) -> int:
    mask = 0
    for number in classes:
        if number not in _CLASSES:
            raise ValueError(f"there is no class {number!r}; choose from 0 to {_CLASSES[-1]}")
        mask |= 1 << int(number)
    return mask
