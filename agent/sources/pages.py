"""Reads a fetched page or feed, in a process of its own.

A few kilobytes of crafted markup can cost a parser quadratic time and memory. Only a process can be
given limits and be stopped, and only there does a parser never hold up the event loop.
"""

import asyncio
import marshal
import sys

from wakeful.agent.sources import readable
from wakeful.core.errors import UserError
from wakeful.core.http.client import Fetched


async def read_page(fetched: Fetched, selector: str | None = None) -> str:
    """A page as text, a feed as its items, and anything else as it is."""
    document = readable.Document(
        url=fetched.url,
        content_type=fetched.content_type,
        body=fetched.undecoded or fetched.text.encode(errors="replace"),
        is_utf8=not fetched.undecoded,
    )
    if selector is None and not document.is_markup:
        return fetched.text
    pipe = asyncio.subprocess.PIPE
    parser = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", readable.__name__, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        output, _ = await parser.communicate(marshal.dumps((tuple(document), selector)))
    finally:
        if parser.returncode is None:
            parser.kill()
    if parser.returncode == readable.REFUSED:
        raise UserError(output.decode())
    if parser.returncode:
        raise UserError("The page is too complex to read.")
    return output.decode()
