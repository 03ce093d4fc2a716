"""Runs a parser of outside content in a process of its own.

A few kilobytes of crafted input can cost a parser quadratic time and memory. Only a process can be
given limits and be stopped, and only there does a parser never hold up the event loop.
"""

import resource
import sys
from contextlib import suppress

MEMORY_BYTES = 2**30


async def run_isolated(module: str, content: bytes) -> tuple[int, str]:
    """Run the module as a program on this input, and give its exit code and its output."""
    import asyncio  # The parsers import this module too, and would take twice as long to start.

    pipe = asyncio.subprocess.PIPE
    parser = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", module, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        output, _ = await parser.communicate(content)
        return await parser.wait(), output.decode(errors="replace")
    finally:
        if parser.returncode is None:
            parser.kill()


def limit_this_process(*, cpu_secs: int) -> None:
    """A parser calls this first."""
    limits = {
        resource.RLIMIT_CPU: cpu_secs,
        resource.RLIMIT_AS: MEMORY_BYTES,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in limits.items():
        with suppress(ValueError, OSError):  # A lower limit is set already, or this is macOS.
            resource.setrlimit(kind, (most, most))
