"""A local server cuts a long prompt without a word, so each request has to fit as it is sent."""

import re

import pytest

from tests.support.documents import pdf
from tests.support.models import FakeModel, call, fail
from tests.support.ollama import FakeOllama
from wakeful.agent.conversation.tokens import cut_evenly, cut_to, tokens_of
from wakeful.scheduler.runs.request import Attachment

QUESTION = "Which of these is the cheapest train to Milan?"
TEXTS = {
    "prose": "The quick brown fox jumps over the lazy dog.\n" * 650,
    "figures": "2027-01-04,1234.56,7890\n" * 1200,
    "one line": "0123456789" * 2900,
    "russian": "Съешь ещё этих мягких французских булок.\n" * 400,
}


@pytest.fixture
async def model():
    async with FakeOllama("model:latest") as fake:
        yield fake


def size_of(request):
    """In tokens, for a model that takes each digit and each letter beyond ASCII as one."""
    singles = re.findall(r"\d|[^\0-\x7f]", request.text)
    return len(singles) + (request.size - len("".join(singles).encode())) // 4


def assert_all_fit(model):
    assert max(map(size_of, model.requests)) < model.context * 7 // 8 - 200
    assert all(QUESTION in request.text for request in model.requests[-1:])


@pytest.mark.parametrize(("kind", "context"), [*((kind, 4096) for kind in TEXTS), ("prose", 2048)])
async def test_a_long_file_is_read_in_pages_that_fit(app, model, kind, context):
    model.context = context
    (app.home / "workspace/big").write_text(TEXTS[kind])
    model.script(call("Read", path="big"), "The 09:14.")
    await app.chat(QUESTION)
    assert_all_fit(model)
    assert "More follows: use offset" in model.requests[-1].tool_results[0]
    assert "characters cut" not in model.requests[-1].text
    assert app.texts() == ["The 09:14."]


async def test_memory_history_and_many_steps_all_give_way_to_the_question(app, model):
    (app.home / "SOUL.md").write_text("Be kind.\n" + TEXTS["prose"])
    (app.home / "MEMORY.md").write_text("- The cat is Tom\n" + TEXTS["figures"])
    (app.home / "workspace/big").write_text(TEXTS["prose"])
    for _ in range(3):
        await app.chat(TEXTS["prose"][:2000])
    steps = iter([*(call("Read", path="big", offset=line) for line in range(1, 21)), "The 09:14."])
    model.respond = lambda request: next(steps) if request.tools else "A summary."
    await app.chat(QUESTION)
    assert_all_fit(model)
    last = model.requests[-1]
    assert "Be kind." in last.system
    assert "The cat is Tom" in last.system
    assert "characters cut" in last.system
    assert re.search(r"left out here to save room\. .*: \d+ of Read", last.text)
    assert last.tool_results[-1].endswith(".]")
    assert app.texts()[-1].startswith("The 09:14.")


@pytest.mark.parametrize("calls", [1, 4, 32])
async def test_results_that_do_not_fit_are_cut_and_the_person_is_told(app, model, calls):
    (app.home / "workspace/big").write_text(TEXTS["prose"])
    model.script([call("Grep", pattern="fox")] * calls, "The 09:14.")
    await app.chat(QUESTION)
    assert_all_fit(model)
    assert re.search("characters cut|left out here", model.requests[-1].text)
    assert app.texts()[0].startswith("The 09:14.\n\n(The model's context is small")


async def test_a_message_that_fits_alone_stays_whole_at_the_cost_of_all_else(app, model):
    (app.home / "MEMORY.md").write_text(TEXTS["prose"])
    await app.chat(TEXTS["prose"][:1500])
    await app.chat(message := f"{TEXTS['prose'][:2000]}{QUESTION}{TEXTS['prose'][:2000]}.")
    assert_all_fit(model)
    assert message in model.requests[-1].text
    assert app.texts()[-1] == "ok"


@pytest.mark.parametrize("form", ["{question}\n{text}", "{text}\n{question}"])
async def test_a_message_that_cannot_fit_keeps_its_ends_and_the_person_is_told(app, model, form):
    await app.chat(form.format(question=QUESTION, text=TEXTS["figures"]))
    assert_all_fit(model)
    assert "Your message is too long for the model" in app.texts()[0]
    await app.chat(QUESTION)
    assert_all_fit(model)
    assert app.texts()[1] == "ok"


async def test_a_job_that_saw_a_part_says_so_in_its_message_or_else_in_its_record(app, run_job):
    told = "The job's input is too long for the model"
    silent = await run_job("NO_REPLY", prompt=TEXTS["figures"][:9000])
    assert (silent.reason.startswith(told), app.texts()) == (True, [])
    await run_job("News", prompt=TEXTS["figures"][:9000])
    assert app.texts()[0].startswith(f"News\n\n({told}")


async def test_a_pdf_comes_as_text_that_fits(app, model):
    (path := app.home / "workspace/fares.pdf").write_bytes(pdf(*["Milan 19.90 " * 100] * 20))
    await app.chat(QUESTION, attachments=[Attachment(path=str(path), media_type="application/pdf")])
    assert_all_fit(model)
    assert "Milan 19.90" in model.requests[-1].last_user_text
    assert "attached file is too long" in app.texts()[0]


async def test_a_context_that_cannot_hold_the_tools_is_named_with_the_next_step(app, model):
    model.context = 512
    await app.chat(QUESTION)
    assert model.requests == []
    assert re.search("512 tokens is too small.*OLLAMA_CONTEXT_LENGTH", app.texts()[0])


async def test_a_local_fallback_gets_a_request_of_its_own_size(app, model):
    (app.home / "MEMORY.md").write_text(TEXTS["figures"])
    async with FakeModel() as large:
        urls = {"large": large.base_url("openai"), "fake": model.base_url("openai")}
        await app.configure(
            model_={"name": "large/model", "fallbacks": ["fake/model"]},
            providers={name: {"base_url": url} for name, url in urls.items()},
        )
        await app.chat(TEXTS["prose"])
        large.script(fail(503))
        await app.chat(QUESTION)
    assert size_of(large.requests[-1]) > 3 * model.context
    assert_all_fit(model)
    assert app.texts() == ["ok", "ok"]


@pytest.mark.parametrize("kind", [*TEXTS, "mixed"])
def test_a_cut_text_fits_and_uses_most_of_its_room(kind):
    text = TEXTS.get(kind) or TEXTS["figures"][:900] + TEXTS["prose"]
    assert 500 < tokens_of(cut_to(text, 1000)) <= 1000


def test_short_texts_stay_whole_beside_long_ones():
    fitted = cut_evenly([TEXTS["prose"], "short", TEXTS["figures"]], 600)
    assert fitted[1] == "short"
    assert 500 < sum(map(tokens_of, fitted)) <= 600
