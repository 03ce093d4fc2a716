"""Fuzzes the parsers: `python -m benchmarks.fuzz [SECONDS [SEED [PARSER...]]]`.

Each gets that much CPU time, half for short inputs and half for long ones. Time shows what a count
of Python's steps cannot: the work inside a library that is written in C or Rust.
"""

import gc
import resource
import signal
import sys
import time
import traceback
import warnings
from random import Random

import structlog

from tests.support.fuzzing import PARSERS, Parser

MEMORY_BYTES = 2**30
SECS_AN_INPUT = 3
LENGTH = 8000
NOTICEABLE_SECS = 0.05


class TooSlowError(BaseException):
    """No parser catches it."""


def too_slow(*_: object) -> None:
    raise TooSlowError


def time_of(parser: Parser, text: str, findings: dict[str, str]) -> float:
    gc.collect(0)  # Or a collection falls into one input's time.
    began = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, SECS_AN_INPUT)
    try:
        parser.attempt(text)
    except (Exception, TooSlowError) as error:  # noqa: BLE001 (each is a finding)
        place = traceback.extract_tb(error.__traceback__)[-2 if type(error) is TooSlowError else -1]
        findings.setdefault(f"{type(error).__name__} at {place.filename}:{place.lineno}", text)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.process_time() - began


def fuzz(parser: Parser, random: Random, seconds: float) -> tuple[int, dict[str, str]]:
    findings: dict[str, str] = {}
    inputs, began = 0, time.process_time()
    while time.process_time() - began < seconds / 2:
        time_of(parser, parser.mutated(random), findings)
        inputs += 1
    while time.process_time() - began < seconds:
        of_length = parser.stretched(random)
        took = time_of(parser, of_length(4 * LENGTH), findings)
        if took > NOTICEABLE_SECS and took > 9 * time_of(parser, of_length(LENGTH), findings):
            findings[f"{took:.2f} s, and not linear ({inputs})"] = of_length(20)
        inputs += 1
    return inputs, findings


def main(seconds: str = "60", seed: str = "1", *names: str) -> bool:
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGVTALRM, too_slow)
    warnings.simplefilter("ignore", SyntaxWarning)
    gc.disable()
    gc.freeze()
    has_findings = False
    for name in names or PARSERS:
        inputs, findings = fuzz(PARSERS[name], Random(int(seed)), float(seconds))
        print(f"{name}: {inputs:,} inputs, {len(findings)} findings", flush=True)
        for finding, text in findings.items():
            print(f"  {finding}: {text[:160]!a}", flush=True)
        has_findings |= bool(findings)
    return has_findings


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
