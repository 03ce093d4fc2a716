"""`make bench`. It needs Linux, and runs where only loopback exists."""

import argparse
import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from benchmarks.peers import report, scenarios
from benchmarks.peers.contenders import LenientTelegram, NanobotContender, WakefulContender
from benchmarks.peers.install import install_peers
from tests.support.models import FakeModel

BOTH, OURS = (WakefulContender, NanobotContender), (WakefulContender,)
SCENARIOS = {
    "chat": (scenarios.chat, BOTH),
    "due": (partial(scenarios.lateness, idle_jobs=0), BOTH),
    "due-10k": (partial(scenarios.lateness, idle_jobs=10_000), BOTH),
    "due-100k": (partial(scenarios.lateness, idle_jobs=100_000), OURS),
    "due-100k-rules": (partial(scenarios.lateness, idle_jobs=100_000, rules=True), OURS),
    "burst-200": (partial(scenarios.burst, size=200), BOTH),
    "burst-1000": (partial(scenarios.burst, size=1000), BOTH),
    "launch": (partial(scenarios.launch, idle_jobs=0), BOTH),
    "launch-100k": (partial(scenarios.launch, idle_jobs=100_000), OURS),
    "launch-100k-rules": (partial(scenarios.launch, idle_jobs=100_000, rules=True), OURS),
    "heartbeat": (scenarios.heartbeat, BOTH),
    "commands": (scenarios.help_command, BOTH),
    "many-runs": (scenarios.many_runs, OURS),
    "killed": (scenarios.killed_during_model_call, BOTH),
    "outage": (scenarios.telegram_down, BOTH),
    "down": (scenarios.due_while_down, BOTH),
}


async def measure(scenario, kind, peers):
    with tempfile.TemporaryDirectory() as folder:
        async with LenientTelegram() as telegram, FakeModel() as model:
            model.respond = scenarios.echo
            contender = kind(Path(folder), peers, telegram, model)
            try:
                return await scenario(contender)
            except AssertionError:
                print((Path(folder) / "log").read_text()[-3000:], model.rejections, file=sys.stderr)
                raise
            finally:
                await contender.kill()


def measure_alone(*command):
    def lateness(idle, count, spacing):
        with tempfile.TemporaryDirectory() as folder:
            arguments = map(str, (folder, idle, count, spacing))
            return json.loads(subprocess.check_output([*command, *arguments]))

    return {
        "alone burst": median(max(lateness(0, 1000, 0)) for _ in range(3)),
        "alone p99": quantiles(lateness(10_000, 500, 0.05), n=100)[98] * 1000,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {' '.join(SCENARIOS)} alone")
    parser.add_argument(
        "--peers", type=Path, default=Path(".venv/peers"), help="where to install them"
    )
    parser.add_argument("--wakeful-only", action="store_true")
    parser.add_argument("--chart", type=Path, help="write the chart to this SVG file")
    options = parser.parse_args()
    peers = options.peers.resolve()
    if len(socket.if_nameindex()) > 1 and "ISOLATED" not in os.environ:
        install_peers(peers)
        isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && ISOLATED=1 exec "$@"', "sh"]
        os.execvp("unshare", [*isolated, *sys.orig_argv])
    ours, theirs = {}, {}
    for name in options.names or [*SCENARIOS, "alone"]:
        if name == "alone":
            ours |= measure_alone(sys.executable, "-m", "benchmarks.peers.alone_wakeful")
            if not options.wakeful_only:
                theirs |= measure_alone(
                    peers / "bin/python", "-P", Path(__file__).with_name("alone_apscheduler.py")
                )
            continue
        scenario, kinds = SCENARIOS[name]
        for kind in OURS if options.wakeful_only else kinds:
            figures = asyncio.run(measure(scenario, kind, peers))
            (ours if kind is WakefulContender else theirs).update(figures)
            print(kind.name, figures, file=sys.stderr)
    print(json.dumps(ours, indent=1) if options.wakeful_only else report.tables(ours, theirs))
    if options.chart:
        options.chart.write_text(report.chart(ours, theirs))


if __name__ == "__main__":
    main()
