# SPDX-License-Identifier: MIT
"""Reading bench/workloads."""

import re
import sys
import tomllib

from .build import BENCH

OURS = "gmpsched"


def load(args):
    """Map each chosen workload's name to its file's contents, plus `programs` and `samples`."""
    known = {p.stem: tomllib.loads(p.read_text()) for p in sorted(BENCH.glob("workloads/*.toml"))}
    if args.native:
        known = {name: w for name, w in known.items() if not w.get("needs_module")}
    for name in args.names:
        if name not in known:
            sys.exit(f"bench: cannot run '{name}' here; choose from: {' '.join(known)}")
    usual = [name for name, w in known.items() if not args.quick or w.get("quick_samples") != 0]
    chosen = {name: known[name] for name in args.names or usual}
    for w in chosen.values():
        if args.native and "native_targets" in w:
            w["targets"] = w["native_targets"]
        w["programs"] = {OURS: w["ours"]} | w.get("peers", {})
        if not args.quick or w.get("keep_beside"):
            w["programs"] |= w.get("beside", {})
        w.setdefault("samples", args.samples or (w.get("quick_samples", 3) or 1 if args.quick else 5))
    return chosen


def binaries(workloads):
    """The DIR/NAME words in the workloads' commands that name a program under bench/."""
    commands = " ".join(c for w in workloads.values() for c in w["programs"].values())
    return sorted({b for b in re.findall(r"\b\w+/\w+", commands)
                   if b == "go/peer" or any(BENCH.glob(re.sub("^shared/", "ours/", b) + ".c*"))})
