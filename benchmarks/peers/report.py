"""The figures as Markdown tables and as a chart."""

from html import escape
from math import log10
from typing import NamedTuple


class Figure(NamedTuple):
    key: str
    label: str
    unit: str
    peer_key: str | None = None


FIGURES = [
    Figure("due 0", "Due to message sent", "ms"),
    Figure("due 10000", "… with 10,000 idle jobs", "ms"),
    Figure("due 100000", "… with 100,000 (peer: 10,000)", "ms", "due 10000"),
    Figure("due 100000 rules", "… with 100,000 rules (peer: 10,000 jobs)", "ms", "due 10000"),
    Figure("answer", "Message in to answer out", "ms"),
    Figure("answer cpu", "… CPU time", "ms"),
    Figure("burst 200", "200 prompt jobs due together", "s"),
    Figure("burst 1000", "1,000 prompt jobs due together", "s"),
    Figure("launch 0", "Launch to first poll", "s"),
    Figure("launch 100000", "… with 100,000 jobs (peer: none)", "s", "launch 0"),
    Figure("launch 100000 rules", "… with 100,000 rules (peer: none)", "s", "launch 0"),
    Figure("memory", "Memory after 21 chats", "MiB"),
    Figure("request", "Model request for “hi”", "bytes"),
    Figure("heartbeat", "A quiet heartbeat", "bytes"),
    Figure("idle cpu", "CPU time in an idle minute", "ms"),
    Figure("help", "`--help`", "ms"),
    Figure("list", "`cron list`, 100 jobs (peer: `--help`)", "ms"),
    Figure("alone burst", "Scheduler alone: 1,000 due together", "s"),
    Figure("alone p99", "Scheduler alone: p99 lateness", "ms"),
]
FAULTS = {
    "killed": "`kill -9` during the model call, then a restart",
    "outage": "Telegram answers 502 for 20 s, then recovers",
    "down": "Falls due while the process is down, then a start",
}


def compared(ours, theirs):
    for figure in FIGURES:
        if figure.key in ours and (peer := theirs.get(figure.peer_key or figure.key)):
            yield figure, ours[figure.key], peer


def tables(ours, theirs):
    lines = ["| Figure | Wakeful | Peer | Times better |", "|---|---:|---:|---:|"]
    for figure, own, peer in compared(ours, theirs):
        values = " | ".join(f"{_number(value)} {figure.unit}" for value in (own, peer))
        lines.append(f"| {figure.label} | {values} | {peer / own:.1f} |")
    lines += ["", "| Fault | Wakeful | nanobot |", "|---|---|---|"]
    lines += [
        f"| {FAULTS[key]} | {ours[key]} | {theirs.get(key)} |" for key in FAULTS if key in ours
    ]
    if "memory 10000" in ours:
        early, late = ours["memory 1000"], ours["memory 10000"]
        lines += [
            "",
            f"Memory is {early:.0f} MiB after 1,000 runs and {late:.0f} MiB after 10,000.",
        ]
    return "\n".join(lines)


def chart(ours, theirs):
    """How many times better each figure is, on a logarithmic scale."""
    rows = [(figure.label, peer / own) for figure, own, peer in compared(ours, theirs)]
    left, decade, height = 290, 170, 24 * len(rows) + 64
    parts = [f'<rect width="780" height="{height}" rx="8" fill="#fbfaf7"/>']
    parts.append(
        '<text x="16" y="24" font-weight="600">Times better than the peer (log scale)</text>'
    )
    for mark in (1, 2, 10, 100):
        x = left + log10(mark) * decade
        parts.append(f'<path d="M{x:.0f} 36V{height - 24}" stroke="#d9d5cc"/>')
        parts.append(f'<text x="{x:.0f}" y="{height - 8}" text-anchor="middle">{mark}×</text>')
    for index, (label, ratio) in enumerate(rows):
        y, width = 40 + 24 * index, log10(ratio) * decade
        name, start = escape(label.replace("`", "")), left + min(width, 0)
        parts += [
            f'<text x="{left - 10}" y="{y + 12}" text-anchor="end">{name}</text>',
            f'<path d="M{start:.0f} {y + 8}h{abs(width):.0f}" stroke="#2f6f8f" stroke-width="15"/>',
            f'<text x="{left + max(width, 0) + 6:.0f}" y="{y + 12}">{ratio:.1f}</text>',
        ]
    style = 'font-family="sans-serif" font-size="13" fill="#26231e"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 {height}" {style}>'
    return "\n".join([opening, *parts, "</svg>\n"])


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
