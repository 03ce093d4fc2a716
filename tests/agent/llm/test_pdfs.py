"""A model gets a PDF as a file, or else its text."""

from base64 import b64encode

import pytest

from tests.agent.llm.conftest import ask, user
from tests.support.documents import pdf
from tests.support.models import fail
from wakeful.agent.llm.messages import Media

QUESTION = "What does Milan cost?"
FARES = pdf("Milan 19.90")
on_openai = pytest.mark.parametrize("api", ["openai"])


def about(content):
    media = Media(name="a.pdf", media_type="application/pdf", base64=b64encode(content).decode())
    return ask(user(QUESTION, media=(media,)))


@on_openai
@pytest.mark.parametrize("provider", ["ollama", "gemini", "deepseek", "moonshot"])
async def test_a_provider_that_takes_no_files_gets_the_text(models, fake, setup, provider):
    await models.complete(about(FARES), model=setup.serve(fake, provider))
    assert "Milan 19.90" in fake.requests[0].last_user_text
    assert fake.rejections == []


@pytest.mark.parametrize(
    "refusal",
    [fail(400), fail(413), fail(500, "unsupported content[].type")],
    ids=["refused", "too large", "llama.cpp"],
)
async def test_a_refused_file_goes_as_text_and_the_next_as_a_file(models, fake, refusal):
    fake.script(refusal)
    for _ in range(2):
        await models.complete(about(FARES))
    as_file, as_text, again = (request.messages[0] for request in fake.requests)
    assert (as_file.media, as_text.media, again.media) == (["application/pdf"], [], as_file.media)
    assert "Milan 19.90" in as_text.text


@on_openai
async def test_a_long_text_is_cut_to_the_context_and_the_question_stays(models, fake, setup):
    setup.change(context_tokens=2000)
    await models.complete(about(pdf(*["Milan " * 200] * 20)), model=setup.serve(fake, "gemini"))
    sent = fake.requests[0].last_user_text
    assert 3000 < len(sent) < 6000
    assert sent.endswith(f"is left out.]\n\n{QUESTION}")


@on_openai
@pytest.mark.parametrize(
    ("content", "cause"),
    [(pdf(""), "only pictures"), (pdf("a", password="b"), "password"), (b"%PDF-1.4", "damaged")],
    ids=["scan", "locked", "damaged"],
)
async def test_the_model_is_told_why_there_is_no_text(models, fake, setup, content, cause):
    await models.complete(about(content), model=setup.serve(fake, "gemini"))
    assert cause in fake.requests[0].last_user_text
