"""Tries the page that a job watches, and the addresses of its webhooks, as the job is saved."""

import asyncio
import re
from urllib.parse import urlsplit

from wakeful.agent.sources.pages import read_page
from wakeful.core.errors import NotAllowedError, UserError, WorkError
from wakeful.core.http.client import Fetched, Network
from wakeful.scheduler.addresses import DestinationKind
from wakeful.scheduler.jobs.spec import Check, JobSpec

TRIAL_SECS = 8.0
_SHORT_PAGE = 300
_PLACEHOLDER = re.compile(r"(?i)javascript|\bloading\b")
_NO_SCRIPTS = (
    "It may need JavaScript, which a watch does not run. Look for a feed or a JSON address."
)


async def find_problems(network: Network, spec: JobSpec) -> list[str]:
    """No text of a page is quoted, so a model may read them."""
    hooks = [one.target for one in spec.files_and_webhooks if one.kind == DestinationKind.WEBHOOK]
    trials = [_try_webhook(network, url) for url in hooks]
    if spec.check and spec.check.url:
        trials.append(_try_page(network, spec.check.url, spec.check))
    return list(dict.fromkeys(filter(None, await asyncio.gather(*trials))))


async def _try_webhook(network: Network, url: str) -> str | None:
    try:
        async with asyncio.timeout(TRIAL_SECS):
            await network.check_address(url)
    except (UserError, WorkError) as error:
        return f"Its webhook cannot be reached. {error}"
    except TimeoutError:
        return "Its webhook's host could not be looked up in time."
    return None


async def _try_page(network: Network, url: str, check: Check) -> str | None:
    host = urlsplit(url).hostname or ""
    try:
        async with asyncio.timeout(TRIAL_SECS):
            try:
                fetched = await network.get(url)
            except (UserError, WorkError) as error:
                return f"Its page cannot be read now. {_own_words(error, host)}"
            return await _judge(fetched, check.selector)
    except TimeoutError:
        return f"Its page cannot be read now. {host} did not answer within {TRIAL_SECS:g} s."


def _own_words(error: Exception, host: str) -> str:
    """The name of a host to which the page redirects is outside text, and so is a file's type."""
    if host in (word.strip(".:") for word in str(error).split()):
        return re.sub(r" \(.*\)", "", str(error))
    is_private = isinstance(error, NotAllowedError)
    return f"It leads to an address that {'is not allowed' if is_private else 'failed'}."


async def _judge(fetched: Fetched, selector: str | None) -> str | None:
    hint = f" {_NO_SCRIPTS}" if "<script" in fetched.text.lower() else ""
    try:
        text = await read_page(fetched, selector)
    except UserError as error:
        return f"{error}{hint}"
    text = re.sub(r"\ATitle: .*", "", text).strip()
    if not text:
        return f"{'That part of its' if selector else 'Its'} page has no text now.{hint}"
    if hint and len(text) < _SHORT_PAGE and _PLACEHOLDER.search(text):
        return f"Its page shows only a placeholder.{hint}"
    return None
