"""Drills as an SVG: a panel each, with faults above, then the rate, then the refusals."""

WIDTH, LEFT, RIGHT, PANEL, TOP = 900, 64, 16, 176, 64
COLOURS = {"kill -9": "#111827", "SIGSTOP": "#7c3aed", "clock step": "#059669",
           "leader lost": "#f59e0b", "partition": "#0891b2", "registry crash": "#dc2626"}


def text(x, y, words, **attributes):
    extra = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in attributes.items())
    return f'<text x="{x:.0f}" y="{y:.0f}"{extra}>{words}</text>'


def box(x, y, width, height, colour, opacity=1):
    return (f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}" '
            f'opacity="{opacity}"/>')


def panel(drill, top):
    first, last = min(drill.ids), max(drill.ids)

    def x(seconds):
        return LEFT + (seconds * 4 - first) / (last - first) * (WIDTH - LEFT - RIGHT)

    def area(counts, base, height, colour, scale, unit):
        peak = max(counts.values())
        points = " ".join(f"{x(t / 4):.1f},{base - counts[t] / peak * height:.1f}"
                          for t in range(first, last + 1))
        yield f'<polygon points="{LEFT},{base} {points} {WIDTH - RIGHT},{base}" fill="{colour}"/>'
        yield text(LEFT - 6, base - height + 10, f"{peak * 4 / scale:.1f}{unit}", text_anchor="end")
        yield text(LEFT - 6, base, "0", text_anchor="end")

    yield text(LEFT, top + 12, f"{drill.name}: {sum(drill.ids.values()):,} IDs, "
               f"{len(drill.faults)} faults", font_weight="bold")
    for what, start, end in drill.faults:
        if end > start:
            yield box(x(start), top + 32, x(end) - x(start), 112, COLOURS[what], 0.2)
        else:
            yield box(x(start), top + 19, 1.5, 10, COLOURS[what])
    yield from area(drill.ids, top + 108, 72, "#2563eb", 1e6, "M/s")
    yield from area(drill.refusals, top + 144, 28, "#be185d", 1e3, "k/s")
    for second in range(0, (last - first) // 4, 10):
        yield text(x(first / 4 + second), top + 159, f"{second} s", text_anchor="middle")


def draw(drills, report):
    height = TOP + PANEL * len(drills)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
             'font-family="sans-serif" font-size="12" fill="#111827">',
             box(0, 0, WIDTH, height, "white"),
             text(LEFT, 22, f"{report['count']:,} IDs, {report['duplicates']} duplicates",
                  font_size=16, font_weight="bold")]
    legend = {"IDs": "#2563eb", "refusals": "#be185d", **COLOURS}
    for index, (what, colour) in enumerate(legend.items()):
        parts += [box(LEFT + index * 100, 37, 10, 10, colour, 0.35 if index > 4 else 1),
                  text(LEFT + index * 100 + 14, 46, what)]
    for index, drill in enumerate(drills):
        parts += panel(drill, TOP + PANEL * index)
    return "\n".join([*parts, "</svg>", ""])
