#!/usr/bin/env python3
"""Runs Covey and its peers in turn, case by case, and prints the ratios beside the targets.

Needs erl, erlc, epmd and serf on PATH. Exits with 1 if something could not be measured.
"""

import argparse
import dataclasses
import datetime
import fnmatch
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import erlang
import serf
import tables
from processes import command, output_of
from targets import TARGETS

PEERS = {"Erlang": (erlang, "erl"), "Serf": (serf, "serf")}


@dataclasses.dataclass(frozen=True)
class Build:
    program: str
    version: str

    @property
    def cipher(self):
        return self.version.split(", ")[-1]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="names or patterns (all)")
    parser.add_argument(
        "--bench",
        action="append",
        metavar="PROGRAM",
        help="a covey-bench (build/covey-bench); any after the first run only remote_tell_*",
    )
    parser.add_argument("--runs", type=int, default=5, help="of each quick case (5)")
    parser.add_argument("--duration", type=int, default=250, metavar="MS", help="of a run (250)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="where to write the results")
    arguments = parser.parse_args()

    names = {target.case for target in TARGETS}
    for pattern in arguments.cases:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no case matches {pattern}; there are {', '.join(sorted(names))}")
    patterns = arguments.cases or ["*"]
    arguments.targets = [t for t in TARGETS if any(fnmatch.fnmatch(t.case, p) for p in patterns)]
    arguments.peers = [PEERS[name] for name in PEERS if name in {t.peer for t in arguments.targets}]
    arguments.bench = arguments.bench or ["build/covey-bench"]
    for program in arguments.bench + [program for _, program in arguments.peers]:
        if not shutil.which(program):
            parser.error(f"cannot find {program}")
    if arguments.runs < 1 or arguments.duration < 1:
        parser.error("--runs and --duration must be positive")
    return arguments


@functools.cache
def measure_covey(build, case, runs, duration_ms):
    is_quick = json.loads(output_of([build.program, "--list", "--json", case]))[case]["quick"]
    pace = ["--runs", runs, "--duration", duration_ms] if is_quick else []
    argv = command([build.program, "--json", *pace, case])
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        try:
            return json.load(process.stdout)[case]
        finally:
            process.terminate()  # unlike SIGKILL, this lets it remove its files


def measure_peer(peer, case, runs, duration_ms):
    print(f"{peer} {case}:", end="", file=sys.stderr, flush=True)
    try:
        summary = PEERS[peer][0].measure(case, runs, duration_ms)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        print(f" {error}", file=sys.stderr)
        return {"error": f"{peer} failed; standard error has the cause"}
    print("", *(f"{value:.4g}" for value in summary["runs"]), file=sys.stderr)
    return summary


def judge(target, build, ours, theirs):
    row = dataclasses.asdict(target)
    row["cipher"] = build.cipher if row.pop("ciphers") else ""
    row["peer_case"] = target.peer_case or target.case
    for summary in (ours, theirs or {}):
        if "error" in summary:
            return {**row, "error": summary["error"]}
    value = ours["median"] / theirs["median"] if theirs else ours["median"]
    met = None
    if target.least or target.most:
        met = value >= target.least if target.least else value <= target.most
    return {**row, "ours": ours, "theirs": theirs, "ratio": value if theirs else None, "met": met}


def compare(targets, builds, pace):
    """Yields a row for each target and build. The hardware drifts, so the sides take turns."""
    peer_summaries = {}
    for target in targets:
        chosen = [b for b in builds if b.cipher in target.ciphers] if target.ciphers else builds[:1]
        peer_case = target.peer_case or target.case
        if target.peer == "Serf" and peer_case.startswith("idle_"):
            serf.begin_idling()
        for build in chosen:
            ours, theirs = measure_covey(build, target.case, *pace), None
            if target.peer == "Covey":
                theirs = measure_covey(build, peer_case, *pace)
            elif target.peer:
                if target.case not in peer_summaries:
                    peer_summaries[target.case] = measure_peer(target.peer, peer_case, *pace)
                theirs = peer_summaries[target.case]
            yield judge(target, build, ours, theirs)


def describe_machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    system = os.uname()
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else system.machine}, Linux {system.release}"


def main():
    arguments = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    builds = [Build(each, output_of([each, "--version"]).strip()) for each in arguments.bench]
    results = {
        "date": datetime.date.today().isoformat(),
        "machine": describe_machine(),
        "load_average": os.getloadavg()[0],
        "versions": [b.version for b in builds] + [peer.version() for peer, _ in arguments.peers],
        "rows": list(compare(arguments.targets, builds, (arguments.runs, arguments.duration))),
    }
    print(tables.comparison(results["rows"]))
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")
    return any("error" in row for row in results["rows"])


if __name__ == "__main__":
    sys.exit(main())
