"""Measures Serf agents on loopback, with the `lan` profile and encryption."""

import base64
import contextlib
import fcntl
import functools
import json
import os
import random
import re
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

from processes import command, free_ports, output_of, running, summarise

FAILOVER_RUNS = 3
SYNC_INTERVAL_S = 30  # agents exchange their whole state this often, but not in the first interval
PATIENCE_S = 60


def version():
    return f"Serf reporting itself as {output_of(['serf', 'version']).splitlines()[0]}"


def wait_for_logs(agents, is_enough):
    """Reads what the agents log until `is_enough` accepts the list of their texts."""
    logs = {agent.stdout: "" for agent in agents}
    deadline = time.monotonic() + PATIENCE_S
    while not is_enough(logs.values()):
        readable, _, _ = select.select(list(logs), [], [], max(0, deadline - time.monotonic()))
        if not readable:
            raise TimeoutError("the Serf agents never logged what was awaited")
        for pipe in readable:
            chunk = os.read(pipe.fileno(), 65536)
            if not chunk:
                raise ChildProcessError(f"a Serf agent ended: {logs[pipe]}")
            logs[pipe] += chunk.decode(errors="replace")


@contextlib.contextmanager
def cluster(size):
    key = base64.b64encode(os.urandom(32)).decode()
    ports = free_ports(2 * size)
    with contextlib.ExitStack() as stack:
        agents = []
        for index in range(size):
            argv = ["serf", "agent", f"-node=node{index}", "-profile=lan", f"-encrypt={key}"]
            argv += [f"-bind=127.0.0.1:{ports[index]}", f"-rpc-addr=127.0.0.1:{ports[size + index]}"]
            # Joining every earlier agent makes the member lists complete without waiting for gossip.
            argv += [f"-join=127.0.0.1:{port}" for port in ports[:index]]
            agent = running(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            agents.append(stack.enter_context(agent))
            wait_for_logs(agents[-1:], lambda logs: joins(*logs) == len(agents))
        yield agents


def joins(log):
    return len(set(re.findall(r"EventMemberJoin: (node\d+) ", log)))


def notice_freeze(size):
    """Seconds from freezing an agent until the first of the others declares it failed."""
    with cluster(size) as agents:
        time.sleep(1 + random.random())  # any point of the one-second probe cycle
        start = time.monotonic()
        agents[0].send_signal(signal.SIGSTOP)
        wait_for_logs(agents[1:], lambda logs: any("EventMemberFailed: node0 " in x for x in logs))
        return time.monotonic() - start


def counter(path, label):
    return int(re.search(rf"{label}\s*(\d+)", Path(path).read_text(encoding="ascii"))[1])


def measure_idle_here():
    """Needs a network namespace of its own, whose loopback device is still down."""
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))
    with cluster(5) as agents:
        time.sleep(SYNC_INTERVAL_S)
        rss = sum(counter(f"/proc/{agent.pid}/smaps_rollup", "Rss:") for agent in agents)
        before = counter("/proc/self/net/dev", " lo:")
        time.sleep(SYNC_INTERVAL_S)
        sent = counter("/proc/self/net/dev", " lo:") - before
        return {
            "idle_rss_kib": rss / len(agents),
            "idle_bytes_per_s": sent / SYNC_INTERVAL_S / len(agents),
        }


@functools.cache
def begin_idling():
    """The idle agents have a network of their own, so Covey's may idle during the same minute."""
    argv = command(["unshare", "--map-root-user", "--net", sys.executable, __file__])
    return subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)


@functools.cache
def idle_figures():
    return json.loads(begin_idling().communicate()[0])


def measure(case, _runs, _duration_ms):
    size = {"notice_freeze_s": 5, "notice_freeze_25_s": 25}.get(case)
    if size:
        return summarise([notice_freeze(size) for _ in range(FAILOVER_RUNS)])
    return summarise([idle_figures()[case]])


if __name__ == "__main__":
    print(json.dumps(measure_idle_here()))
