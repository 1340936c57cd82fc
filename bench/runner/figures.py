# SPDX-License-Identifier: MIT
"""What the samples say: medians, ratios, targets, and where offloading starts to pay."""

import math
import re
from statistics import median

from .workloads import OURS

BYTES = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20}


class Figure:
    """One quantity, as each program measured it. Less is better."""

    def __init__(self, name, workload):
        keys = workload | workload.get("figures", {}).get(name, {})
        self.name, self.unit, self.limit = name, keys["unit"], keys.get("limit")
        self.samples = workload["results"][name]
        self.medians = {label: median(s[0] for s in samples)
                        for label, samples in self.samples.items()}
        self.ours = self.medians[OURS]
        peers = [label for label in keys.get("peers", {}) if label in self.medians]
        self.best = min(peers, key=self.medians.get, default=None)
        self.ratio = self.against(self.best) if self.best else None
        # A peer that failed might have been the best.
        rivals = {} if workload["failed"] else keys.get("targets", {})
        self.targets = {label: target for rival, target in rivals.items()
                        if (label := self.best if rival == "best" else rival) in self.medians}

    def against(self, label):
        return self.medians[label] / self.ours if self.ours > 0 else None

    def spread(self, label):
        values, middle = [s[0] for s in self.samples[label]], self.medians[label]
        return (max(values) - min(values)) / abs(middle) if middle and len(values) > 1 else None

    def missed(self):
        return ((self.limit is not None and self.ours > self.limit) or
                any(self.medians[label] < t * self.ours for label, t in self.targets.items()))

    def bar(self):
        """The ratio against the best peer that would meet every target, or None."""
        return max((target * self.medians[self.best] / self.medians[label]
                    for label, target in self.targets.items() if self.medians[label]), default=None)


def of(workload):
    return [Figure(name, workload) for name, by in workload["results"].items() if OURS in by]


def ranked(workloads):
    """Worst ratio first; then those that have none."""
    every = [figure for workload in workloads.values() for figure in of(workload)]
    return sorted(every, key=lambda f: math.inf if f.ratio is None else f.ratio)


def crossing(points):
    """Of (size, ratio) in order of size: where the ratio first reaches 1, on log scales."""
    for (size, ratio), (next_size, next_ratio) in zip(points[:1] + points, points):
        if next_ratio >= 1:
            share = math.log(ratio) / math.log(ratio / next_ratio) if ratio < 1 else 0
            return size * (next_size / size) ** share
    return None


def break_even(workload):
    """For each series "NAME SIZE UNIT": its name, its sizes, and the one at which ours
    catches up with the program that the workload's `break_even` names, or None."""
    label, series = workload.get("break_even"), {}
    for figure in of(workload):
        match = re.fullmatch(rf"(.*) (\d+) ({'|'.join(BYTES)})", figure.name)
        if match and label in figure.medians:
            size = int(match[2]) * BYTES[match[3]]
            series.setdefault(match[1], []).append((size, figure.against(label)))
    return [(name, [size for size, _ in points], crossing(points))
            for name, points in series.items()]
