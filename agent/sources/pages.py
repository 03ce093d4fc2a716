"""Reads a fetched page. All but small ones are parsed in a process of their own.

Crafted markup can cost a parser quadratic time and memory, and only a process can be given limits
and be stopped.
"""

import asyncio
import json
import resource
import sys
from contextlib import suppress

from wakeful.agent.sources.readable import readable
from wakeful.core.errors import UserError
from wakeful.core.http.client import Fetched

MOST_TAGS_IN_PROCESS = 400
CPU_SECS = 10
MEMORY_BYTES = 2**30


async def read_page(fetched: Fetched, selector: str | None = None) -> str:
    if fetched.text.count("<") <= MOST_TAGS_IN_PROCESS:
        return await asyncio.to_thread(readable, fetched, selector)
    pipe = asyncio.subprocess.PIPE
    parser = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        output, _ = await parser.communicate(json.dumps([vars(fetched), selector]).encode())
    finally:
        if parser.returncode is None:
            parser.kill()
    if parser.returncode:
        raise UserError("The page is too complex to read.")
    answer = json.loads(output)
    if "error" in answer:
        raise UserError(answer["error"])
    return str(answer["text"])


def _parse_standard_input() -> None:
    limits = {resource.RLIMIT_CPU: CPU_SECS, resource.RLIMIT_AS: MEMORY_BYTES}
    for kind, most in (limits | {resource.RLIMIT_CORE: 0}).items():
        with suppress(ValueError, OSError):  # A lower limit is set already, or this is macOS.
            resource.setrlimit(kind, (most, most))
    fields, selector = json.load(sys.stdin)
    try:
        answer = {"text": readable(Fetched(**fields), selector)}
    except UserError as error:
        answer = {"error": str(error)}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    _parse_standard_input()
