"""Child processes that never outlive this one."""

import contextlib
import os
import socket
import statistics
import subprocess


def command(argv, core=None):
    """`argv`, killed with this process, and pinned to the nth usable core if one is given."""
    cores = sorted(os.sched_getaffinity(0))
    pin = [] if core is None else ["taskset", "--cpu-list", str(cores[core % len(cores)])]
    return ["setpriv", "--pdeathsig", "KILL", *pin, *map(str, argv)]


@contextlib.contextmanager
def running(argv, core=None, **options):
    with subprocess.Popen(command(argv, core), stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(argv, core=None, **options):
    return subprocess.run(
        command(argv, core),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=300,
        **options,
    ).stdout


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


def summarise(runs):
    """The fields that covey-bench gives a case."""
    median = statistics.median(runs)
    return {"median": median, "spread": (max(runs) - min(runs)) / median, "runs": runs}
