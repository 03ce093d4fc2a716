"""Real requests, to a loopback server that each test starts and lists as allowed."""

import asyncio
import gzip
import logging
import ssl
import tracemalloc
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.clock import ManualClock
from wakeful.core.errors import PermanentError, TransientError, UserError
from wakeful.core.http.client import TOTAL_SECS, Fetched, Network
from wakeful.core.http.responses import MAX_BODY_BYTES


class Site:
    def __init__(self):
        self.clock = ManualClock()
        self.allowed = []
        self.runners = []
        self.env = {}
        self.network = Network(
            lambda: self.allowed, lambda: self.env, resolve=self._resolve, clock=self.clock
        )

    async def serve(self, handler, tls=None):
        runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=0.01)
        self.runners.append(runner)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        port = runner.addresses[0][1]
        self.allowed += [f"site.test:{port}", f"other.test:{port}"]
        return f"{'https' if tls else 'http'}://site.test:{port}/s3cret"

    async def answering(self, tls=None, **response):
        async def handler(request):
            return web.Response(**response)

        return await self.serve(handler, tls)

    async def close(self):
        await self.network.close()
        for runner in self.runners:
            await runner.cleanup()

    async def _resolve(self, host, port):
        return ["127.0.0.1"]


@pytest.fixture
async def site():
    site = Site()
    yield site
    await site.close()


def self_signed(name, path):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    pem = serialization.Encoding.PEM
    path.write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


async def test_a_page_is_inflated_and_decoded_in_its_charset(site):
    headers = {"content-type": "Text/HTML; charset=iso-8859-1", "content-encoding": "gzip"}
    url = await site.answering(body=gzip.compress("caffè".encode("latin-1")), headers=headers)
    assert await site.network.get(url) == Fetched(url, "text/html", "caffè", truncated=False)


async def test_each_name_is_checked_against_the_certificate(site, tmp_path, monkeypatch):
    tls = self_signed("site.test", tmp_path / "site.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "site.pem"))
    url = await site.answering(tls, text="safe")
    assert (await site.network.get(url)).text == "safe"
    with pytest.raises(TransientError, match="certificate"):
        await site.network.get(url.replace("site.test", "other.test"))


async def test_a_name_that_leads_to_loopback_skips_the_proxy(site):
    proxy = await site.answering(text="proxied")
    site.env["http_proxy"] = proxy.replace("site.test", "127.0.0.1").removesuffix("/s3cret")
    assert (await site.network.get(await site.answering(text="direct"))).text == "direct"


async def test_an_endless_page_is_cut(site):
    async def endless(request):
        response = web.StreamResponse(headers={"content-type": "text/plain"})
        await response.prepare(request)
        with suppress(ConnectionError):
            for _ in range(10_000):
                await response.write(b"x" * 65_536)
        return response

    fetched = await site.network.get(await site.serve(endless))
    assert (len(fetched.text), fetched.truncated) == (MAX_BODY_BYTES, True)


async def test_a_compression_bomb_is_never_inflated_whole(site):
    await site.network.get(await site.answering(text="loads the libraries"))
    headers = {"content-type": "text/plain", "content-encoding": "gzip"}
    url = await site.answering(body=gzip.compress(b"x" * 40_000_000), headers=headers)
    tracemalloc.start()
    fetched = await site.network.get(url)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fetched.truncated
    assert peak < 6 * MAX_BODY_BYTES


async def test_a_page_that_stalls_ends_at_the_time_limit(site):
    async def stalling(request):
        await web.StreamResponse().prepare(request)
        site.clock.advance(TOTAL_SECS)
        await asyncio.Event().wait()

    with pytest.raises(TransientError, match="did not finish"):
        await site.network.get(await site.serve(stalling))


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("image/png", b"PNG"),
        ("application/pdf", b"%PDF"),
        ("application/octet-stream", b"\x7fELF\0\0"),
        ("text/plain; charset=hex", b"00"),
        ("text/plain; charset=punycode", b"abc"),
    ],
)
async def test_what_is_not_text_is_refused(site, kind, body):
    with pytest.raises(UserError, match="not text"):
        await site.network.get(await site.answering(body=body, headers={"content-type": kind}))


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [(408, "soon", None), (429, "7", 7), (503, "Fri, 08 Jan 2027 10:02:00 GMT", 120)],
)
async def test_an_outage_passes_and_says_when_to_retry(site, status, header, seconds):
    url = await site.answering(status=status, headers={"retry-after": header})
    with pytest.raises(TransientError) as raised:
        await site.network.post_json(url, {}, {})
    assert raised.value.retry_after == seconds


async def test_a_refusal_is_permanent_and_the_url_is_in_no_error_or_log(site, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(PermanentError) as raised:
        await site.network.post_json(await site.answering(status=404), {}, {})
    assert str(raised.value) == "site.test answered 404 Not Found."
    assert "s3cret" not in caplog.text


async def test_a_dropped_connection_passes(site):
    async def hang_up(request):
        request.transport.abort()
        return web.Response()

    with pytest.raises(TransientError, match=r"^The connection to site\.test failed: \w+\.$"):
        await site.network.get(await site.serve(hang_up))


async def test_a_webhook_carries_its_body_and_headers(site):
    received = []

    async def hook(request):
        received.append((request.content_type, request.headers["idempotency-key"]))
        received.append(await request.json())
        return web.Response(status=204)

    await site.network.post_json(await site.serve(hook), {"text": "è"}, {"Idempotency-Key": "7"})
    assert received == [("application/json", "7"), {"text": "è"}]
