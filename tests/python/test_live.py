# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""In the guest: sockets on a veth pair."""

import asyncio
import errno
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network
from socket import if_nametoindex

import pytest

import pfq
from support import EXAMPLES, conversations, dns_query, frames_of, python, take, udp

pytestmark = pytest.mark.skipif("PFQ_KERNEL_ROOT" not in os.environ, reason="needs the guest")
FRAMES = conversations(flows=20, rounds=10)
HOUR_NS = 3600 * 10**9


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


@pytest.fixture(scope="module", autouse=True)
def pair():
    ip("link add near type veth peer name far", "link set near up", "link set far up")
    yield
    ip("link delete near")


@pytest.fixture
def socket():
    with pfq.Socket(queue_size=1 << 20) as opened:
        yield opened


@pytest.fixture
def send():
    with pfq.Socket(queue=False) as sender:
        sender.add_lane("far", queue_size=1 << 18)

        def send_all(frames):
            for frame in frames:
                sender.send(frame)
            sender.flush()

        yield send_all


def until_refused(call, words):
    """Wait until another thread is in a call that only one may make."""
    deadline = time.monotonic() + 30
    with pytest.raises(RuntimeError, match=words):
        while time.monotonic() < deadline:
            time.sleep(0.05)
            call()


def start_reading(pool, socket, read):
    def patient():
        while True:
            try:
                return read()
            except RuntimeError:
                continue  # It met the other thread's probe.

    future = pool.submit(patient)
    until_refused(lambda: socket.read(0), "another thread is reading")
    return future


def test_what_is_sent_is_read_and_counted(socket, send):
    group = socket.join("near", program="inc 2 >-> steer_flow")
    send(FRAMES)
    assert take(socket, len(FRAMES)) == FRAMES
    stats, of_group = socket.stats(), group.stats()
    assert (stats.delivered, stats.lost, stats.bytes) == (200, 0, sum(map(len, FRAMES)))
    assert (of_group.seen, of_group.counters[2], of_group.members) == (200, 200, 1)


def test_a_packets_fields_and_its_release(send):
    with pfq.Socket(snaplen=20, timestamps="packet") as socket:
        group = socket.join("far", program="mark 9 >-> class 3", classes=[3], direction="both")
        group.bind("near")
        group.unbind("far")
        before = time.time_ns()
        send([udp()])
        (packet,) = socket.read(30)
        assert (packet.data, packet.length, packet.mark, packet.class_id) == (udp()[:20], 60, 9, 3)
        assert (packet.ifindex, packet.group) == (if_nametoindex("near"), group.id)
        assert before <= packet.time_ns <= time.time_ns() and not packet.outgoing
        send([udp()])
        (second,) = socket.read(30)
        with pytest.raises(pfq.ReleasedError):
            bytes(packet)
    with pytest.raises(pfq.ReleasedError):
        bytes(second)


def test_programs_filters_and_pauses(socket, send):
    def passed():
        send(FRAMES)
        return [packet.data for packet in socket.read(0.2)]

    with socket.join("near", filter="port 1001", paused=True) as group:
        assert passed() == []
        group.resume()
        assert passed() == FRAMES[1::20]
        socket.set_filter("port 1002")
        assert passed() == FRAMES[2::20]
        socket.set_filter(None)
        group.set_filter(None)
        group.set_program("port 1003")
        assert passed() == FRAMES[3::20] and group.program() == "port 1003"
        group.set_classes([5])
        assert passed() == []
        group.set_classes([0])
        group.set_program(None)
        assert passed() == FRAMES and group.program() is None
    assert passed() == []


def test_maps(socket, send):
    group = socket.join("near", program="m = flow_map key_ip_src 262144 0; main = incr_fstate m")
    counts, one, two = group.map("m"), pfq.Key("10.0.0.1"), pfq.Key("2001:db8::1")
    counts[two] = 40
    send([udp(), udp(), udp("2001:db8::1", "2001:db8::2")])
    take(socket, 3)
    assert counts.to_dict() == {one: 2, two: 41} and counts[pfq.frame_key(udp())] == 2
    assert counts.delete([one]) == [2] and one not in counts and list(counts) == [two]
    del counts[two]
    many = {pfq.Key(f"10.1.{n >> 8}.{n & 255}"): n + 1 for n in range(1100)}
    counts.update(many)
    assert counts.to_dict() == many and counts.lookup(many) == list(many.values())
    assert [(each.name, each.entries) for each in group.map_stats()] == [("m", 1100)]


def test_distinct_counts(socket, send):
    program = "d = distinct_map key_ip_src key_dst_port 64 600; main = add_distinct d"
    ports = socket.join("near", program=program).map("d")
    send([udp(f"10.0.0.{1 + n % 2}", ports=(1, 1 + n)) for n in range(100)])
    take(socket, 100)
    sketches = [ports.registers(pfq.Key(host)) for host in ("10.0.0.1", "10.0.0.2")]
    assert pfq.distinct_count(sketches[0]) == pytest.approx(50, rel=0.15)
    assert pfq.distinct_count(*sketches) == pytest.approx(100, rel=0.15)


def test_sets(socket, send):
    group = socket.join("near", program='s = net_set ""; main = filter (src_in_set s)')
    wanted = group.set("s")
    assert wanted.add(ip_network("10.1.0.0/16")) == 1
    assert wanted.add(["10.2.0.1", "10.3.0.1"]) == 2 and wanted.delete("10.3.0.1") == 1
    frames = [udp(source) for source in ("10.3.0.1", "10.1.2.3", "10.2.0.1")]
    send(frames)
    assert take(socket, 2) == frames[1:]
    with pytest.raises(pfq.Error, match="nonsense"):
        wanted.add(["nonsense", "10.4.0.1"])
    with pytest.raises(pfq.Error, match="nonsense"):
        wanted.load(["10.4.0.1", "nonsense"])
    assert [(each.name, each.entries) for each in group.set_stats()] == [("s", 2)]
    wanted.load("192.0.2.0/24\n")
    assert list(wanted) == ["192.0.2.0/24"]


@pytest.mark.parametrize(
    ("call", "code", "words"),
    [
        (lambda socket: socket.join("absent0"), errno.ENODEV, "absent0"),
        (lambda socket: socket.join(group=77, existing=True), errno.ENOENT, "77"),
        (lambda socket: socket.send(udp()), errno.ENOTCONN, "add a lane first"),
        (lambda socket: (socket.add_lane("far"), socket.send(b"x")), errno.EINVAL, "is a runt"),
        (lambda socket: socket.join("near").set_weight(256), errno.EINVAL, "255"),
    ],
)
def test_refusals(socket, call, code, words):
    with pytest.raises(pfq.Error, match=words) as caught:
        call(socket)
    assert caught.value.errno == code


def test_closing_leaves_the_groups_though_a_child_has_the_socket(socket, send):
    socket.join("near", group=7, program="steer_flow")
    leaver = pfq.Socket()
    leaver.join(group=7)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[leaver.fileno()]):
        leaver.close()
        send(FRAMES)
        assert sorted(take(socket, len(FRAMES))) == sorted(FRAMES)


def test_a_child_that_closes_a_socket_sends_none_of_its_frames(socket):
    socket.add_lane("far")
    socket.send(udp())
    if (child := os.fork()) == 0:
        socket.close()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert socket.stats().sent == 0
    socket.flush()
    assert socket.stats().sent == 1


def test_an_egress_socket_forwards_what_an_observer_sees(send):
    with pfq.Socket(queue=False) as egress, pfq.Socket() as observer, pfq.Socket() as far_end:
        egress.set_egress("lo")
        group = egress.join("near", program="steer_flow")
        observer.join(group=group.id, observe=True)
        far_end.join("lo", direction="in")
        send(FRAMES)
        assert take(observer, len(FRAMES)) == take(far_end, len(FRAMES)) == FRAMES


def test_a_team_shares_what_is_not_steered(send):
    with pfq.Socket() as first, pfq.Socket() as second:
        for member in (first, second):
            member.join("near", group=7, team=1, key=1)
        send(FRAMES)
        parts = [take(member, 1) for member in (first, second)]
        while sum(map(len, parts)) < len(FRAMES):
            for member, part in zip((first, second), parts, strict=True):
                part += [packet.data for packet in member.read(0.1)]
        assert sorted(parts[0] + parts[1]) == sorted(FRAMES)


def test_the_path_is_explained(socket):
    socket.join("near", ingress="tap")
    path, reason = socket.explain_path("near")
    assert path == "tap" and reason


def test_a_timeout(socket):
    start = time.monotonic()
    assert len(socket.read(0.25)) == 0 and time.monotonic() - start >= 0.25
    with pytest.raises(ValueError, match="timeout"):
        socket.read(-1)


def test_a_waiting_read_lets_other_threads_run(socket, send):
    socket.join("near")
    with ThreadPoolExecutor() as pool:
        reader = start_reading(pool, socket, lambda: take(socket, 1))
        send([udp()])
        assert reader.result(30) == [udp()]


@pytest.mark.parametrize("end", [pfq.Socket.stop, pfq.Socket.close])
def test_another_thread_ends_iteration(socket, end):
    with ThreadPoolExecutor() as pool:
        reader = start_reading(pool, socket, lambda: list(socket))
        end(socket)
        assert reader.result(30) == []


def test_stopping_loses_nothing(socket, send):
    with socket.join("near"):
        send(FRAMES)
    socket.stop()
    assert frames_of(socket) == FRAMES


@pytest.mark.parametrize("busy_poll", [False, True])
def test_ctrl_c_interrupts_a_read(busy_poll):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pfq.Socket(busy_poll=busy_poll) as socket, pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        socket.read()
    signal.signal(signal.SIGALRM, previous)


def test_a_waiting_flush_can_be_cancelled(socket):
    socket.add_lane("far", thread=True)
    socket.send(udp(), at_ns=time.monotonic_ns() + HOUR_NS)
    threading.Timer(0.2, socket.cancel).start()
    socket.flush()
    assert (socket.stats().cancelled, socket.stats().sent) == (1, 0)


def test_exit_with_a_daemon_thread_in_a_read():
    result = python(
        "-c",
        """if True:
        import pfq, threading, time
        class Slow:
            def __del__(self, sleep=time.sleep): sleep(0.4)
        time.slow = Slow()
        threading.Thread(target=pfq.Socket().read, daemon=True).start()
        time.sleep(0.2)""",
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_asyncio_reads_sends_and_cancels(socket):
    frames = conversations(flows=20, rounds=50)

    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(socket.read_async(), 0.1)
        reader = asyncio.create_task(read_all())
        async with pfq.Socket(queue=False) as sender:
            sender.add_lane("far", thread=True, queue_size=1 << 16)
            await sender.send_async(frames[0], at_ns=time.monotonic_ns() + 10**9)
            for frame in frames[1:]:
                await sender.send_async(frame)
        return await asyncio.wait_for(reader, 30)

    async def read_all():
        got = []
        async for batch in socket:
            got += map(bytes, batch)
            if len(got) == len(frames):
                socket.stop()
        return got

    socket.join("near")
    assert asyncio.run(main()) == frames


def test_closing_ends_an_asynchronous_iteration(socket):
    async def main():
        asyncio.get_running_loop().call_later(0.2, socket.close)
        return [batch async for batch in socket]

    assert asyncio.run(asyncio.wait_for(main(), 30)) == []


def start_example(*arguments):
    example = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=EXAMPLES,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert "capturing" in example.stderr.readline()
    return example


def test_the_workers_example(send):
    example = start_example("workers.py", "near", "2")
    send(FRAMES)
    example.send_signal(signal.SIGINT)
    out, err = example.communicate(timeout=120)
    rows = [list(map(int, re.findall(r"\d+", line)[1:])) for line in out.splitlines()]
    assert (example.returncode, err, len(rows)) == (0, "", 2)
    assert [sum(column) for column in zip(*rows, strict=True)] == [
        20,
        200,
        sum(map(len, FRAMES)),
        0,
    ]


def test_the_dpkt_example(send):
    example = start_example("dns_queries.py", "near")
    send([udp(), dns_query("example.org")])
    line = example.stdout.readline()
    example.terminate()
    example.communicate()
    assert line.endswith(" 10.0.0.1 'example.org'\n")
