# SPDX-License-Identifier: MIT
"""Where things are, and the project's own commands: make and scripts/guest."""

import os
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
TOP = BENCH.parent
O = os.environ.get("GMP_BUILD") or os.environ.get("O", "build")
OUT = TOP / O


def programs(binaries):
    """Make's names for programs such as ours/spawn."""
    return [f"{O}/bench/{binary}" for binary in binaries]


def make(*words):
    command = ["make", "-s", "-C", TOP, f"-j{os.cpu_count()}", f"O={O}", *words]
    if subprocess.run(command, env=os.environ | {"MAKEFLAGS": ""}).returncode:
        sys.exit("bench: the build failed")


def guest(*words, **how):
    return subprocess.run([TOP / "scripts/guest", *words], **how)
