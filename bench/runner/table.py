# SPDX-License-Identifier: MIT
"""The figures as text and as Markdown."""

from statistics import median

from . import figures
from .workloads import OURS

DETAIL = "{:<38}{:<26}{:>10}{:>8}{:>10}{:>6}{:>8}"
DETAIL_HEADING = DETAIL.format("work", "program", "median", "spread", "CPU time", "CPUs", "ratio")
HEADINGS = ["Work", "gmpsched", "Spread", "Best peer", "Ratio", "Target", "Beside it"]
LEGEND = "A ratio is the best peer's median over ours. Spread is (max - min) / median."


def scaled(value, step, units):
    for unit in units:
        if value < 999.5 or unit == units[-1]:
            return f"{value:.3g} {unit}"
        value /= step


def show(value, unit):
    if unit.startswith("ns"):
        return scaled(value, 1000, ("ns", "µs", "ms", "s"))
    return f"{value:,.0f} {unit}" if value >= 10 else f"{value:.2g} {unit}"


def maybe(value, spec):
    return "" if value is None else format(value, spec)


def times(ratio):
    return maybe(ratio, ".2g" if not ratio or ratio < 0.1 else ".2f" if ratio < 10 else ".0f")


def detail(rows):
    """A line for each program of each figure."""
    for f in rows:
        for label, samples in f.samples.items():
            cpus = cpu_time = ""
            if len(samples[0]) > 1:
                cpus = f"{median(load for _, load in samples):.1f}"
                if f.unit == "ns/op":
                    cpu_time = show(median(value * load for value, load in samples), f.unit)
            yield DETAIL.format(f.name if label == OURS else "", label,
                                show(f.medians[label], f.unit), maybe(f.spread(label), ".0%"),
                                cpu_time, cpus,
                                "" if label == OURS else times(f.against(label))).rstrip()


def cells(f, missed):
    def entry(label):
        return f"{label}, {show(f.medians[label], f.unit)}"

    targets = [f"{t:g}" if list(f.targets) == [f.best] else f"{t:g}× {label}"
               for label, t in f.targets.items()]
    if f.limit is not None:
        targets.append(f"at most {show(f.limit, f.unit)}")
    target = "; ".join(targets)
    return [f.name, show(f.ours, f.unit), maybe(f.spread(OURS), ".0%"),
            entry(f.best) if f.best else "", times(f.ratio),
            missed.format(target) if f.missed() else target,
            "; ".join(entry(label) for label in f.medians if label not in (OURS, f.best))]


def notes(run, rows):
    def size(value):
        return scaled(value, 1024, list(figures.BYTES))

    for name, workload in run["workloads"].items():
        for series, sizes, even in figures.break_even(workload):
            where = (f"at every size up to {size(sizes[-1])}" if even is None else
                     f"at no size from {size(sizes[0])}" if even == sizes[0] else
                     f"below about {size(even)}")
            yield f"{series} costs more than {workload['break_even']} {where}."
        for label in workload["failed"]:
            yield f"FAILED: {name}, {label}."
    judged = [f for f in rows if f.targets or f.limit is not None]
    yield f"{sum(not f.missed() for f in judged)} of {len(judged)} targets met."


def aligned(lines, right):
    """Pad each column; those numbered in `right` on the left."""
    widths = [max(map(len, column)) for column in zip(*lines)]
    return ["  ".join((str.rjust if i in right else str.ljust)(cell, widths[i])
                      for i, cell in enumerate(line)).rstrip() for line in lines]


def piped(lines):
    head, *body = (f"| {' | '.join(line)} |" for line in lines)
    return [head, "|---" * len(lines[0]) + "|", *body]


def text(run, rows):
    """Without the last column, which the detail has."""
    lines = [line[:-1] for line in [HEADINGS, *(cells(f, "{} MISSED") for f in rows)]]
    return "\n".join([run["machine"], LEGEND, "", *aligned(lines, {1, 2, 4}), "",
                      *notes(run, rows)])


def markdown(run, rows):
    lines = [HEADINGS, *(cells(f, "**{}**") for f in rows)]
    return "\n".join([run["machine"], f"{LEGEND} A **bold** target is missed.", "", *piped(lines),
                      "", *(f"- {note}" for note in notes(run, rows)), ""])
