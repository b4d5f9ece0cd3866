# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The maps and sets of a group's program."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from . import _native

Address = IPv4Address | IPv6Address
SetEntry = str | Address | IPv4Network | IPv6Network
Frame = bytes | bytearray | memoryview

# The IP version, the fields of Key in their order, and the value.
RawEntry = tuple[int, bytes, bytes, bytes, bytes, int, int, int, int, int, int, int, int]

_NO_MAC = bytes(6)


@dataclass(frozen=True)
class Key:
    """A key of a map, which ignores the fields that it is not keyed by and reports them as zero.

    An IP address may be given as text. If only one is given, the other is that family's zero.
    """

    ip_src: Address | str | None = None
    ip_dst: Address | str | None = None
    eth_src: bytes = _NO_MAC
    eth_dst: bytes = _NO_MAC
    ip_proto: int = 0
    src_port: int = 0
    dst_port: int = 0
    eth_type: int = 0
    vlan: int = 0
    icmp_type: int = 0
    icmp_code: int = 0

    def __post_init__(self) -> None:
        if len(self.eth_src) != len(_NO_MAC) or len(self.eth_dst) != len(_NO_MAC):
            raise ValueError("a MAC address is 6 bytes")
        source, destination = _parse(self.ip_src), _parse(self.ip_dst)
        given = source or destination
        if given is None:
            return
        if source and destination and source.version != destination.version:
            raise ValueError("the two addresses of a key must be of one family")
        object.__setattr__(self, "ip_src", source or type(given)(0))
        object.__setattr__(self, "ip_dst", destination or type(given)(0))


def _parse(address: Address | str | None) -> Address | None:
    return address if address is None or isinstance(address, Address) else ip_address(address)


def _pack(key: Key, value: int = 0) -> RawEntry:
    source, destination = _parse(key.ip_src), _parse(key.ip_dst)
    return (
        source.version if source else 0,
        source.packed if source else b"",
        destination.packed if destination else b"",
        key.eth_src,
        key.eth_dst,
        key.ip_proto,
        key.src_port,
        key.dst_port,
        key.eth_type,
        key.vlan,
        key.icmp_type,
        key.icmp_code,
        value,
    )


def _key_of(entry: RawEntry) -> Key:
    if entry[0] == 0:
        return Key(None, None, *entry[3:12])
    return Key(ip_address(entry[1]), ip_address(entry[2]), *entry[3:12])


def unpack_entries(entries: Iterable[RawEntry]) -> dict[Key, int]:
    return {_key_of(entry): entry[12] for entry in entries}


def frame_key(frame: Frame, *, inner: bool = False) -> Key | None:
    """Return the key of an Ethernet frame, or with `inner` that of its innermost packet.

    The result is None for a frame that is not IP, is cut short or is a later fragment.
    """
    entry = _native.frame_key(frame, inner)
    return None if entry is None else _key_of(entry)


def distinct_count(*sketches: bytes) -> int:
    """Estimate how many values the sketches from Map.registers() have between them."""
    return _native.distinct_count(sketches)


class Map:
    """A map of a running program. A key with no entry has the value 0."""

    def __init__(self, socket: _native.Socket, group: int, name: str) -> None:
        self._socket = socket
        self._where = (group, name)

    def __getitem__(self, key: Key) -> int:
        return self.lookup([key])[0]

    def __setitem__(self, key: Key, value: int) -> None:
        self.update({key: value})

    def __delitem__(self, key: Key) -> None:
        self.delete([key])

    def __contains__(self, key: Key) -> bool:
        return self[key] != 0

    def __iter__(self) -> Iterator[Key]:
        return iter(self.to_dict())

    def lookup(self, keys: Iterable[Key]) -> list[int]:
        """Return the value of each key."""
        return self._socket.map_lookup(*self._where, [_pack(key) for key in keys])

    def update(self, values: Mapping[Key, int]) -> None:
        """Set many entries at once."""
        self._socket.map_set(*self._where, [_pack(*item) for item in values.items()])

    def delete(self, keys: Iterable[Key]) -> list[int]:
        """Delete entries and return their last values, so that a counter misses no packet."""
        return self._socket.map_delete(*self._where, [_pack(key) for key in keys])

    def to_dict(self) -> dict[Key, int]:
        """Return every entry. Packets go on meanwhile."""
        return unpack_entries(self._socket.map_walk(*self._where))

    def registers(self, key: Key) -> bytes:
        """Return a key's sketch in a distinct map, for distinct_count()."""
        return self._socket.map_registers(*self._where, _pack(key))


def _as_list(entries: SetEntry | Iterable[SetEntry]) -> str:
    # A network is iterable, but stands for one entry.
    if isinstance(entries, SetEntry):
        return str(entries)
    return "\n".join(map(str, entries))


class Set:
    """A set of a running program. Each change happens at one instant, or not at all.

    A change takes one entry, an iterable of entries, or the text of a list. Only load()
    allows a title or a heading.
    """

    def __init__(self, socket: _native.Socket, group: int, name: str) -> None:
        self._socket = socket
        self._where = (group, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._socket.set_list(*self._where))

    def add(self, entries: SetEntry | Iterable[SetEntry]) -> int:
        """Add entries, and return how many were new."""
        return self._socket.set_add(*self._where, _as_list(entries))

    def delete(self, entries: SetEntry | Iterable[SetEntry]) -> int:
        """Delete entries, and return how many the set had."""
        return self._socket.set_delete(*self._where, _as_list(entries))

    def load(self, entries: SetEntry | Iterable[SetEntry]) -> None:
        """Replace the whole content."""
        self._socket.set_load(*self._where, _as_list(entries))
