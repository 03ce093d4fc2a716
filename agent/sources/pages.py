"""Reads a fetched page or feed, in a process of its own."""

import marshal

from wakeful.agent.sources import readable
from wakeful.agent.sources.isolation import run_isolated
from wakeful.core.errors import UserError
from wakeful.core.http.client import Fetched


async def read_page(fetched: Fetched, selector: str | None = None) -> str:
    """A page as text, a feed as its items, and anything else as it is."""
    document = readable.RawPage(
        url=fetched.url,
        content_type=fetched.content_type,
        body=fetched.undecoded or fetched.text.encode(errors="replace"),
        is_utf8=not fetched.undecoded,
    )
    if selector is None and not document.is_markup:
        return fetched.text
    request = marshal.dumps((tuple(document), selector))
    exit_code, output = await run_isolated(readable.__name__, request)
    if exit_code == readable.REFUSED:
        raise UserError(output)
    if exit_code:
        raise UserError("The page is too complex to read.")
    return output
