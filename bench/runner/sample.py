# SPDX-License-Identifier: MIT
"""Taking the samples.

A workload's programs take turns, a fresh process for each sample, so that all
of them meet the same machine.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import figures, table
from .build import OUT
from .workloads import binaries

TIMEOUT = 120


def stage(workloads, scratch, in_guest):
    """Make the directory that commands run in. A guest's has its programs in RAM
    and its data on ext4, since io_uring cannot read tmpfs inline."""
    work = scratch / "work"
    work.mkdir()
    if in_guest:
        subprocess.run('mkfs.ext4 -q -O ^has_journal "$GMP_SCRATCH" && modprobe ext4 && '
                       f'mount -o noatime,noinit_itable "$GMP_SCRATCH" {work}',
                       shell=True, check=True)
    for binary in binaries(workloads):
        directory = Path(binary).parent
        if not (work / directory).exists():
            (scratch / directory).mkdir()
            (work / directory).symlink_to(scratch / directory)
        shutil.copy(OUT / "bench" / binary, scratch / binary)
    return work


def run(command, work, env):
    """A shell command's output; None if it fails or hangs."""
    with subprocess.Popen(command, shell=True, cwd=work, env=env, text=True,
                          stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            output = process.communicate(timeout=TIMEOUT)[0]
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as stop:
            os.killpg(process.pid, signal.SIGKILL)
            if isinstance(stop, KeyboardInterrupt):
                raise
    if process.returncode:
        print(f"bench: status {process.returncode} from: {command}", file=sys.stderr)
        return None
    return output


def parse(name, workload, output):
    """Map the figures in one sample to [value], or to [value, busy CPUs]."""
    if workload.get("cases"):
        lines = (line.rpartition(": ") for line in output.splitlines())
        return {f"{name}: {case}": [float(value)] for case, _, value in lines}
    numbers = [float(word) for word in output.split()]
    if "figures" in workload:
        return {figure: [n] for figure, n in zip(workload["figures"], numbers)}
    return {name: numbers}


def measure(name, workload, work, env):
    """Map each figure to its programs' samples, and list the programs that failed."""
    programs = workload["programs"]
    if isinstance(workload.get("cases"), str) and not env["BENCH_CASES"]:
        env = env | {"BENCH_CASES": workload["cases"]}
    taken = {}
    if run(workload.get("setup", ":"), work, env) is not None:
        taken = {label: [] for label in programs}
    for turn in range(workload["samples"]):
        for label in list(taken)[::-1 if turn % 2 else 1]:
            output = run(programs[label], work, env)
            if output or (output is not None and workload.get("cases")):
                taken[label].append(parse(name, workload, output))
            else:
                del taken[label]
    results = {}
    for label, samples in taken.items():
        for sample in samples:
            for figure, numbers in sample.items():
                results.setdefault(figure, {}).setdefault(label, []).append(numbers)
    return {"results": results, "failed": [label for label in programs if label not in taken]}


def describe(args, workloads, cpus):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    yield f"Linux {os.uname().release}, {cpus} CPUs ({model[1] if model else 'unknown'})."
    if args.native:
        yield "Real CPUs; gmpsched runs on its embedded backend."
    elif os.environ["GMP_ACCEL"] == "tcg":
        yield "EMULATED: these times are QEMU's, not any hardware's."
    if "go/peer" in binaries(workloads):
        version = subprocess.check_output([OUT / "bench/go/peer", "version"], text=True)
        yield f"Go is {version.strip()}."


def take(args, workloads, saved):
    """Show each workload's detail on stderr as it ends, and save all that has ended."""
    cpus = len(os.sched_getaffinity(0))
    env = os.environ | {"BENCH_SECONDS": "0.4" if args.quick else "1", "BENCH_CASES": args.cases,
                        "NPROC": str(cpus), "GMP_BACKEND": "embedded" if args.native else "kernel"}
    done = {"machine": " ".join(describe(args, workloads, cpus)), "workloads": {}}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        work = stage(workloads, Path(scratch), args.in_guest)
        print(table.DETAIL_HEADING, file=sys.stderr)
        for name, workload in workloads.items():
            start = time.monotonic()
            workload |= measure(name, workload, work, env)
            done["workloads"][name] = workload
            saved.write_text(json.dumps(done))
            print(*table.detail(figures.of(workload)),
                  f"# {name} took {time.monotonic() - start:.0f} s", sep="\n", file=sys.stderr)
