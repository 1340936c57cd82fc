# SPDX-License-Identifier: MIT
"""The ratios as bars on a log scale, drawn by gnuplot."""

import subprocess

from .table import times

MET, MISSED, UNJUDGED = 0x2a78b5, 0xd9622b, 0x9aa0a6
ROW_PIXELS = 16

SCRIPT = """
set terminal svg size 960,{height} font "sans-serif,11" noenhanced background "white"
set output "{path}"
$rows << END
{data}
END
set datafile separator tab
set label "Best peer's figure over gmpsched's: right of 1 is a win\\n{machine}" \\
    at screen 0.5, screen 1 center offset 0, -1
set tmargin 5
set logscale xx2
set xrange [{low}:{high}]
set yrange [{count} - 0.3:-0.7]
set x2range [{low}:{high}]
set xtics ({tics}) nomirror scale 0
set x2tics ({tics}) nomirror scale 0
set ytics scale 0
set lmargin at screen 0.36
set border 0
set grid xtics linecolor "#dddddd" linetype 1
set key below center horizontal
set style fill solid noborder
set arrow from 1, graph 0 to 1, graph 1 nohead front
plot $rows using 2:0:(1):2:($0 - 0.35):($0 + 0.35):3:ytic(1) \\
        with boxxyerror linecolor rgb variable notitle, \\
    $rows using 4:0 with points pointtype 13 pointsize 0.6 linecolor "black" title "target", \\
    $rows using 5:0:6 with labels left offset 0.7, 0.1 notitle, \\
    keyentry with boxes linecolor rgb {met} title "met", \\
    keyentry with boxes linecolor rgb {missed} title "missed", \\
    keyentry with boxes linecolor rgb {unjudged} title "no target"
"""


def draw(run, rows, path):
    rows = [f for f in rows if f.ratio]
    path.unlink(missing_ok=True)
    if not rows:
        return
    marks = [1, *(f.ratio for f in rows), *(f.bar() or 1 for f in rows)]
    low, high = min(marks) / 1.3, max(marks) * 1.8
    steps = (1, 2, 5) if high / low < 3000 else (1,)
    data = [(f"{f.name} ({f.best})", f.ratio,
             MISSED if f.missed() else MET if f.targets else UNJUDGED, f.bar() or "NaN",
             max(1, f.ratio, f.bar() or 1), times(f.ratio)) for f in rows]
    subprocess.run(["gnuplot"], text=True, check=True, input=SCRIPT.format(
        height=140 + ROW_PIXELS * len(rows), path=path, machine=run["machine"], count=len(rows),
        data="\n".join("\t".join(map(str, line)) for line in data), low=low, high=high,
        tics=", ".join(f"{step * 10 ** power:g}" for power in range(-4, 5) for step in steps),
        met=MET, missed=MISSED, unjudged=UNJUDGED))
