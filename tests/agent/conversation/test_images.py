import pytest

from tests.agent.conftest import both_apis
from tests.support.documents import pdf, png
from tests.support.models import call, fail
from wakeful.scheduler.runs.request import Attachment

NO_VISION = [
    fail(400, "Invalid content type. image_url is only supported by certain models."),
    fail(404, "No endpoints found that support image input"),
    fail(500, "this model is missing data required for image input"),
]


def media(request):
    return [media_type for message in request.messages for media_type in message.media]


@pytest.fixture
def save(app):
    def save(name, content):
        (path := app.home / "workspace" / name).write_bytes(content)
        return path

    return save


@both_apis
async def test_read_shows_an_image_by_its_content_and_only_in_that_turn(app, model, save):
    save("chart.JPG", png())
    model.script([call("Read", path="chart.JPG"), call("CronList")], "A black dot.")
    await app.chat("what is in it?")
    assert media(model.requests[-1]) == ["image/png"]
    await app.chat("thanks")
    assert media(model.requests[-1]) == []
    assert "not shown again" in model.requests[-1].text


@both_apis
async def test_read_gives_the_text_of_a_pdf_and_shows_a_scan(model, use, save):
    save("bill.pdf", pdf("Total 42 EUR", "Due in May"))
    assert await use("Read", path="bill.pdf") == "[Page 1]\nTotal 42 EUR\n[Page 2]\nDue in May"
    save("scan.pdf", pdf(""))
    assert "no text" in await use("Read", path="scan.pdf")
    assert media(model.requests[-1]) == ["application/pdf"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("huge.png", png() + bytes(4_000_000), "larger than the limit of 3,700,000 bytes"),
        ("photo.HEIC", b"\0\0\0\x18ftypheic\xff", "Convert it to PNG"),
        ("torn.pdf", pdf("Total")[:200], "damaged"),
        ("locked.pdf", pdf("Total", password="x"), "locked with a password"),
    ],
    ids=["huge", "heic", "torn", "locked"],
)
async def test_what_cannot_be_shown_is_refused_with_the_cause(use, save, name, content, cause):
    save(name, content)
    assert cause in await use("Read", path=name)


@pytest.mark.parametrize("refusal", NO_VISION, ids=["openai", "openrouter", "ollama"])
async def test_a_model_without_vision_is_told_so_and_the_chat_goes_on(app, model, save, refusal):
    path = save("dot.png", png())
    model.respond = lambda request: refusal if media(request) else "I cannot see it."
    model.script(call("Read", path="dot.png"))
    await app.chat("what is in dot.png?")
    assert "this model cannot look at it" in model.requests[-1].tool_results[0]
    await app.chat("and this?", attachments=[Attachment(path=str(path), media_type="image/png")])
    assert "this model cannot look at it" in model.requests[-1].last_user_text
    await app.chat("never mind")
    told = "I cannot see it.\n\n(The model could not look at the image."
    assert [text.startswith(told) for text in app.texts()] == [True, True, False]


async def test_an_image_is_shown_again_after_an_outage_unless_it_has_changed(app, model, save):
    save("dot.png", png())
    model.script(call("Read", path="dot.png"), fail(503), fail(503))
    await app.chat("look")
    await app.advance(1)
    assert media(model.requests[-1]) == ["image/png"]
    save("dot.png", png(grey=255))
    await app.advance(5)
    assert media(model.requests[-1]) == []
    assert "has changed" in model.requests[-1].tool_results[0]


async def test_of_more_images_than_fit_the_latest_are_shown(app, model, save):
    await app.configure(model_={"context_tokens": 20_000})
    save("dot.png", png())
    model.script([call("Read", path="dot.png")] * 12)
    await app.chat("look")
    left_out = ["no room" in result for result in model.requests[-1].tool_results]
    assert left_out == sorted(left_out, reverse=True)
    assert 0 < len(media(model.requests[-1])) == left_out.count(False) < 12
