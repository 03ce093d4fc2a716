"""WebFetch."""

from wakeful.agent.sources.pages import read_page
from wakeful.agent.tools.tool import Call, ToolFamily, tool
from wakeful.core.http.client import Network
from wakeful.core.validation import StrictModel


class FetchArguments(StrictModel):
    url: str


class WebTools(ToolFamily):
    def __init__(self, network: Network) -> None:
        self._network = network

    @tool("WebFetch", "Fetch a web page, feed or JSON as text.", reads_outside=True, essential=True)
    async def _fetch(self, _call: Call, arguments: FetchArguments) -> str:
        fetched = await self._network.get(arguments.url)
        text = await read_page(fetched)
        return (
            f"{text}\n[The page goes on; only its start was read.]" if fetched.truncated else text
        )
