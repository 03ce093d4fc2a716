"""HTTP to one provider through its official SDK, with every failure turned into one of ours.

It uses the SDKs' `post` with plain JSON. Their typed methods walk every parameter and build a
model for every fragment, which takes more CPU for the same result.
"""

from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import httpx2

from wakeful.agent.llm.errors import Failure, read_retry_after
from wakeful.agent.llm.exchange import Json
from wakeful.agent.llm.settings import ProviderSettings
from wakeful.core.clock import Clock
from wakeful.core.errors import TransientError

CONNECT_SECS = 10
SILENCE_SECS = 180
"""Long enough for a local model to read a long prompt before its first word."""
# A client looks at all its connections whenever a call starts or ends, which is quadratic in a
# burst. Several small clients keep it linear.
CALLS_PER_CLIENT = 16
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=4, keepalive_expiry=30)


class Connection:
    """Building one imports the SDK, which takes a second or more; do it in a thread."""

    def __init__(
        self, provider: str, settings: ProviderSettings, key: str | None, clock: Clock
    ) -> None:
        self._provider = provider
        self._settings = settings
        self._key = key
        self._clock = clock
        # The two SDKs have the same shape, so one is as good as the other from here on.
        self._sdk = import_module(settings.api or "openai")
        import_module("anyio._backends._asyncio")  # Else the first call loads it, on the loop.
        self._tls = httpx2.create_ssl_context()
        self._clients: list[Any] = []
        self._free: list[Any] = []
        self._add_client()

    async def stream(self, path: str, content: bytes) -> AsyncGenerator[Json]:
        with self._client() as client:
            events = await client.post(
                path,
                content=content,
                cast_to=object,
                stream=True,
                stream_cls=self._sdk.AsyncStream[object],
            )
            async with events:
                async for event in events:
                    yield event

    async def upload(self, path: str, fields: Json, filename: str, data: bytes) -> object:
        with self._client() as client:
            return await client.post(
                path,
                body=fields,
                files=[("file", (filename, data))],
                cast_to=object,
                options={"headers": {"Content-Type": "multipart/form-data"}},
            )

    async def close(self) -> None:
        for client in self._clients:
            await client.close()

    def unreadable(self) -> TransientError:
        return TransientError(
            f"{self._provider} sent an incomplete or unreadable answer. "
            f"If this lasts, check api and base_url in [providers.{self._provider}]."
        )

    @contextmanager
    def _client(self) -> Iterator[Any]:
        if not self._free:
            self._add_client()
        client = self._free.pop()
        try:
            yield client
        except (self._sdk.APITimeoutError, httpx2.TimeoutException):
            raise TransientError(f"{self._provider} did not answer in time.") from None
        except (self._sdk.APIConnectionError, httpx2.RequestError, OSError):
            host = httpx2.URL(client.base_url).netloc.decode()
            raise TransientError(
                f"The connection to {self._provider} at {host} failed. "
                "If this lasts, check the network and that the server is running."
            ) from None
        except self._sdk.APIError as error:
            failure = self._failure(error)
            raise failure.to_error(self._provider, self._settings.api_key_env, self._key) from None
        except (ValueError, RecursionError):  # Not JSON, or not UTF-8.
            raise self.unreadable() from None
        finally:
            self._free.append(client)

    def _failure(self, error: Any) -> Failure:
        if not isinstance(error, self._sdk.APIStatusError) or error.response.is_success:
            return Failure(None, error.body)
        wait = read_retry_after(error.response.headers.get("retry-after", ""), self._clock.now())
        return Failure(error.status_code, error.body, wait)

    def _add_client(self) -> None:
        # Given no key or header, an SDK takes one from the process's environment, and would send
        # it to a server that it does not belong to.
        key = self._key or "unused"
        is_anthropic = self._settings.api == "anthropic"
        build = self._sdk.AsyncAnthropic if is_anthropic else self._sdk.AsyncOpenAI
        client = build(
            api_key=key,
            default_headers={"Authorization": f"Bearer {key}"},
            base_url=self._settings.base_url,
            max_retries=0,
            timeout=httpx2.Timeout(SILENCE_SECS, connect=CONNECT_SECS),
            http_client=httpx2.AsyncClient(verify=self._tls, limits=_LIMITS),
        )
        self._clients.append(client)
        self._free += [client] * CALLS_PER_CLIENT
