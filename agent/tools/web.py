"""WebFetch."""

from functools import partial

from wakeful.agent.memory import Memory
from wakeful.agent.sources.pages import read_page
from wakeful.agent.tools.tool import Call, ToolFamily, tool
from wakeful.agent.trust.addresses import host_of
from wakeful.agent.trust.fetches import is_chosen_host, was_read
from wakeful.core.errors import UserError
from wakeful.core.http.client import INVALID_URL, Network
from wakeful.core.validation import StrictModel


class FetchArguments(StrictModel):
    url: str


class WebTools(ToolFamily):
    def __init__(self, network: Network, memory: Memory) -> None:
        self._network = network
        self._memory = memory

    @tool("WebFetch", "Fetch a web page, feed or JSON as text.", reads_outside=True, essential=True)
    async def _fetch(self, call: Call, arguments: FetchArguments) -> str:
        is_as_read = not call.steered or await self._require_leave(call, arguments.url)
        # The model may have put a host's open redirect to use, so where that leads is judged too.
        on_redirect = None if is_as_read else partial(self._require_leave, call)
        fetched = await self._network.get(arguments.url, on_redirect)
        call.page = fetched.url
        text = await read_page(fetched)
        return (
            f"{text}\n[The page goes on; only its start was read.]" if fetched.truncated else text
        )

    async def _require_leave(self, call: Call, address: str) -> bool:
        """True if the address is one that the model cannot have put anything into."""
        if (host := host_of(address)) is None:
            raise UserError(INVALID_URL)
        if await was_read(call.turn, address, self._memory):
            return True
        if not await is_chosen_host(call.turn, host):
            call.confirm_use_of(host, f"Fetch this address?\n{address}")
        return False
