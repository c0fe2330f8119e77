"""Runs workloads.erl, with the fastest settings found for each case."""

import contextlib
import json
import os
import secrets
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from processes import free_ports, output_of, running, summarise

NO_SPIN = "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none"
SPIN = "+S 1 +sbwt very_long"
BULK = "{delay_send,true},{sndbuf,4194304},{recbuf,4194304}"


@dataclass(frozen=True)
class Tuning:
    flags: str = "+S 1"
    cores: tuple = ()  # of the other nodes; the measuring node has core 0
    sockets: str = "{nodelay,true}"
    workload: str = ""  # if its name is not the case's
    once: bool = False  # a run spoils the nodes


TUNINGS = {
    "local_tell": Tuning(),
    "local_ping_pong": Tuning(),
    "local_spawn": Tuning(),
    "idle_actor_bytes": Tuning("+S 1 +P 1048576", once=True),
    "remote_tell_64": Tuning(f"{NO_SPIN} +zdbbl 128", (1,), BULK),
    "remote_tell_1k": Tuning(f"{NO_SPIN} +zdbbl 128", (1,), BULK),
    "remote_tell_64k": Tuning(NO_SPIN, (1,), "{nodelay,false},{buffer,131072}"),
    "remote_ask_p50_us": Tuning(NO_SPIN, (0,)),
    "remote_ask_spin_p50_us": Tuning(SPIN, (1,), workload="remote_ask_p50_us"),
    "remote_ask_256": Tuning(SPIN, (1,)),
    "claim_seq": Tuning(NO_SPIN, (0, 0)),
    "claim_64": Tuning(NO_SPIN, (0, 0)),
    "lookup": Tuning(NO_SPIN, (0, 0)),
    "notice_kill_s": Tuning(NO_SPIN, (1,), once=True),
}


def version():
    script = 'io:format("Erlang/OTP ~s", [erlang:system_info(otp_release)]), halt().'
    return output_of(["erl", "-noshell", "-eval", script])


def node_arguments(name, tuning, directory, cookie):
    sockets = f"[{tuning.sockets}]"
    return [
        *("-name", name, "-setcookie", cookie, "-start_epmd", "false"),
        *("-proto_dist", "inet_tls", "-ssl_dist_optfile", directory / "tls.config"),
        *("-kernel", "inet_dist_use_interface", "{127,0,0,1}"),
        *("-kernel", "inet_dist_listen_options", sockets),
        *("-kernel", "inet_dist_connect_options", sockets),
    ]


def start_peers(stack, erl, tuning, directory, environment):
    """Returns the arguments that make a node one of their cluster, and their names."""
    output_of([*erl, "-run", "workloads", "write_tls_options", directory / "tls.config"])
    (port,) = free_ports(1)
    environment["ERL_EPMD_PORT"] = str(port)
    stack.enter_context(running(["epmd", "-address", "127.0.0.1"], env=environment))

    cookie = secrets.token_hex(16)
    names = [f"peer{index}@127.0.0.1" for index in range(len(tuning.cores))]
    for name, core in zip(names, tuning.cores):
        argv = [*erl, *node_arguments(name, tuning, directory, cookie), "-s", "workloads", "announce"]
        peer = stack.enter_context(running(argv, core, env=environment, stdout=subprocess.PIPE))
        if peer.stdout.readline() != b"serving\n":
            raise ChildProcessError(f"the Erlang node {name} did not start")
    return node_arguments("main@127.0.0.1", tuning, directory, cookie), names


def run_nodes(case, tuning, runs, duration_ms):
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="covey-peers-")))
        environment = {**os.environ, "ERL_CRASH_DUMP_SECONDS": "0"}
        output_of(["erlc", "-o", directory, Path(__file__).with_name("workloads.erl")])
        erl = ["erl", "-noinput", "-pa", directory, *tuning.flags.split()]
        erl += ["-kernel", "logger_level", "error"]
        joining, peers = [], []
        if tuning.cores:
            joining, peers = start_peers(stack, erl, tuning, directory, environment)
        main = ["-run", "workloads", "main", tuning.workload or case, runs, duration_ms, *peers]
        return json.loads(output_of([*erl, *joining, *main], 0, env=environment))


def measure(case, runs, duration_ms):
    tuning = TUNINGS[case]
    return summarise(run_nodes(case, tuning, 0 if tuning.once else runs, duration_ms))
