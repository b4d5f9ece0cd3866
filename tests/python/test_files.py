# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""All that needs no module."""

import asyncio
import errno
import gc
import gzip
import importlib.metadata
import os
import pickle
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

import pfq
from support import (
    EXAMPLES,
    START_NS,
    STEP_NS,
    conversations,
    dns_query,
    frames_of,
    python,
    udp,
    write_pcap,
)

FLOWS = 50
FRAMES = conversations(FLOWS, 60)
PACKET_FIELDS = [name for name in dir(pfq.Packet) if not name.startswith("_")]


@pytest.fixture
def trace(tmp_path):
    return write_pcap(tmp_path / "trace.pcap", FRAMES)


def test_the_package_is_installed_with_its_version_and_types():
    assert pfq.__version__ == importlib.metadata.version("pfq")
    assert (Path(pfq.__file__).parent / "py.typed").exists()


def test_the_stubs_match_the_extension(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "allowed").write_text("pfq._native._BatchIterator\n")
    result = python(
        "-m", "mypy.stubtest", "--allowlist=allowed", "--ignore-unused-allowlist", "pfq._native"
    )
    assert result.returncode == 0, result.stdout


def test_files_give_their_bytes_and_times_in_order(trace, tmp_path):
    packed = tmp_path / os.fsdecode(b"\xff.gz")
    packed.write_bytes(gzip.compress(trace.read_bytes()))
    with pfq.FileCapture(trace, packed) as files:
        got = [(bytes(packet), packet.time_ns) for batch in files for packet in batch]
        assert len(files.read()) == 0
    assert got == 2 * [(frame, START_NS + n * STEP_NS) for n, frame in enumerate(FRAMES)]


def test_the_largest_and_smallest_frames_are_whole(tmp_path):
    frames = 3 * [os.urandom(size) for size in (131000, 262144, 1, 262144, 0, 14)]
    assert frames_of(pfq.FileCapture(write_pcap(tmp_path / "sizes.pcap", frames))) == frames


@pytest.mark.parametrize(
    ("array", "field", "dtype"),
    [
        ("times", "time_ns", np.int64),
        ("lengths", "length", np.uint32),
        ("caplens", "caplen", np.uint32),
        ("hashes", "hash", np.uint32),
        ("marks", "mark", np.uint32),
    ],
)
def test_an_array_has_each_packets_field_and_outlives_the_batch(trace, array, field, dtype):
    arrays, values = [], []
    with pfq.FileCapture(trace, program="mark 7 >-> steer_flow", snaplen=100) as files:
        for batch in files:
            arrays.append(getattr(batch, array))
            values += [getattr(packet, field) for packet in batch]
        assert getattr(files.read(), array).shape == (0,)
    assert len(arrays) > 2 and arrays[0].dtype == dtype and all(values)
    assert np.concatenate(arrays).tolist() == values


def test_a_snap_length_keeps_the_length_on_the_wire(trace):
    got = [(p.data, p.length) for batch in pfq.FileCapture(trace, snaplen=70) for p in batch]
    assert got == [(frame[:70], len(frame)) for frame in FRAMES]


def test_a_hash_follows_the_conversation_and_the_key(trace):
    def hashes(key):
        files = pfq.FileCapture(trace, program="steer_flow", key=key)
        return np.concatenate([batch.hashes for batch in files]).tolist()

    first = hashes(5)
    assert len(set(first)) == FLOWS and first == first[:FLOWS] * 60
    assert first == hashes(5) != hashes(6)


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"program": "port 1003"}, FRAMES[3::FLOWS]),
        ({"filter": "udp port 1003"}, FRAMES[3::FLOWS]),
        ({"program": "first_packets 2"}, FRAMES[: 2 * FLOWS]),
        ({"program": "when (has_port 1003) (class 4)", "classes": [4]}, FRAMES[3::FLOWS]),
        ({"program": "drop"}, []),
    ],
)
def test_programs_and_filters_choose_packets(trace, options, wanted):
    assert frames_of(pfq.FileCapture(trace, **options)) == wanted


def test_counts_and_maps_of_a_program(trace):
    program = "m = flow_map key_ip_src 1024 0; main = incr_fstate m >-> inc 3 >-> port 1003"
    with pfq.FileCapture(trace, program=program) as files:
        assert len(frames_of(files)) == 60
        stats = files.stats()
        assert (stats.seen, stats.dropped, stats.counters[3]) == (3000, 2940, 3000)
        assert files.map_entries("m") == {pfq.Key("10.0.0.1"): 1500, pfq.Key("10.0.0.2"): 1500}
        assert [(each.name, each.entries) for each in files.map_stats()] == [("m", 2)]
        with pytest.raises(pfq.Error, match="no map called 'other'"):
            files.map_entries("other")


@pytest.mark.parametrize(
    "release",
    [
        lambda files, batch: files.read(),
        lambda files, batch: files.close(),
        lambda files, batch: batch.release(),
        lambda files, batch: batch.__exit__(None, None, None),
    ],
    ids=["read", "close", "release", "with"],
)
def test_nothing_of_a_released_batch_can_be_touched(trace, release):
    files = pfq.FileCapture(trace)
    batch = files.read()
    packets = iter(batch)
    packet = next(packets)
    kept = packet.data
    assert not batch.released

    release(files, batch)
    assert batch.released and kept == FRAMES[0] and "data" in PACKET_FIELDS
    for name in PACKET_FIELDS:
        with pytest.raises(pfq.ReleasedError):
            getattr(packet, name)
    for touch in (
        lambda: bytes(packet),
        lambda: next(packets),
        lambda: iter(batch),
        lambda: batch.lengths,
    ):
        with pytest.raises(pfq.ReleasedError, match="has been released"):
            touch()


def test_a_packet_keeps_its_source_alive(trace):
    packet = next(iter(pfq.FileCapture(trace).read()))
    gc.collect()
    assert frames_of(pfq.FileCapture(trace, program="port 1003"))
    assert packet.data == FRAMES[0]


def test_no_view_or_empty_packet_can_be_made(trace):
    packet = next(iter(pfq.FileCapture(trace).read()))
    for make in (lambda: memoryview(packet), pfq.Packet, pfq.Batch, lambda: pickle.dumps(packet)):
        with pytest.raises(TypeError):
            make()


def test_a_child_cannot_touch_its_parents_batch(trace):
    files = pfq.FileCapture(trace)
    packet = next(iter(files.read()))
    if (child := os.fork()) == 0:
        status = 1
        try:
            with pytest.raises(pfq.ReleasedError):
                bytes(packet)
            with pytest.raises(RuntimeError, match="open one in each worker"):
                files.read()
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert packet.data == FRAMES[0]


def test_a_wait_for_a_pipe_lets_other_threads_run(trace, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    got = []
    reader = threading.Thread(target=lambda: got.extend(frames_of(pfq.FileCapture(pipe))))
    reader.start()
    pipe.write_bytes(trace.read_bytes())
    reader.join()
    assert got == FRAMES


def test_a_signal_handler_runs_during_a_wait_for_a_pipe_and_loses_nothing(trace):
    content, (reading, writing) = trace.read_bytes(), os.pipe()

    def write_the_rest():
        with open(writing, "wb") as pipe:
            pipe.write(content[1000:])

    os.write(writing, content[:1000])
    before = signal.signal(
        signal.SIGALRM, lambda *_: threading.Thread(target=write_the_rest).start()
    )
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        assert frames_of(pfq.FileCapture(f"/dev/fd/{reading}")) == FRAMES
    finally:
        signal.signal(signal.SIGALRM, before)
        os.close(reading)


def test_files_under_asyncio(trace):
    async def main():
        async with pfq.FileCapture(trace) as files:
            return [packet.data async for batch in files for packet in batch]

    assert asyncio.run(main()) == FRAMES


def test_a_damaged_file_gives_its_whole_packets_first(trace):
    trace.write_bytes(trace.read_bytes()[:-5])
    got = []
    with pytest.raises(pfq.Error, match=r"^cannot read packet 3000 of .*trace\.pcap: "):
        for batch in pfq.FileCapture(trace):
            got += map(bytes, batch)
    assert got == FRAMES[:-1]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"program": "steer_flw"}, pfq.Error, "steer_flow"),
        ({"filter": "port port"}, pfq.Error, "does not compile"),
        ({"program": "unit\0drop"}, ValueError, "NUL"),
        ({"program": b"unit"}, TypeError, "expected str"),
        ({"snaplen": -1}, OverflowError, "-1 is not from 0"),
        ({"snaplen": 1 << 32}, OverflowError, "to 4294967295"),
        ({"classes": [64]}, ValueError, "no class 64"),
    ],
)
def test_bad_options_are_refused(trace, options, error, words):
    with pytest.raises(error, match=words):
        pfq.FileCapture(trace, **options)


def test_missing_and_closed_files(trace, tmp_path):
    with pytest.raises(pfq.Error, match=r"^cannot read .*absent: No such file"):
        pfq.FileCapture(trace, tmp_path / "absent")
    with pfq.FileCapture(trace) as files:
        pass
    with pytest.raises(ValueError, match="closed"):
        files.read()


def test_an_error_is_the_librarys_sentence_and_can_be_pickled():
    with pytest.raises(pfq.Error) as caught:
        pfq.Socket(queue_size=5)
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == "a queue of 5 bytes is impossible; choose from 64 KiB to 2 GiB"
    assert error.errno == errno.EINVAL
    pfq.check_program("inner steer_flow")
    with pytest.raises(pfq.Error, match="steer_flw"):
        pfq.check_program("steer_flw")


@pytest.mark.parametrize(
    ("hosts", "eth_type"), [(("10.0.0.1", "10.0.0.2"), 0x800), (("::1", "::2"), 0x86DD)]
)
def test_the_key_of_a_frame(hosts, eth_type):
    frame = udp(*hosts, (7, 9))
    assert pfq.frame_key(memoryview(frame)) == pfq.Key(
        *hosts,
        eth_src=frame[6:12],
        eth_dst=frame[:6],
        ip_proto=17,
        src_port=7,
        dst_port=9,
        eth_type=eth_type,
    )
    assert pfq.frame_key(frame[:20]) is None


@pytest.mark.parametrize(
    "fields", [{"ip_src": "10.0.0.1", "ip_dst": "::1"}, {"ip_src": "ten"}, {"eth_src": b"1"}]
)
def test_bad_keys_are_refused(fields):
    with pytest.raises(ValueError):
        pfq.Key(**fields)


def test_the_dpkt_example_reads_a_file(tmp_path):
    frames = [
        udp(),
        dns_query("example.org"),
        udp(ports=(1, 53), payload=b"x"),
        dns_query("a.test"),
    ]
    result = python(EXAMPLES / "dns_queries.py", write_pcap(tmp_path / "dns.pcap", frames))
    assert result.stdout == "1700000000 10.0.0.1 'example.org'\n1700000000 10.0.0.1 'a.test'\n"
