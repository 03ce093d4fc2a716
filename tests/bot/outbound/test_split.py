import random
import subprocess
import sys

import pytest

from wakeful.bot.outbound.split import Chunk, render


@pytest.fixture
def flood_limits():
    return False


@pytest.fixture
def deliver(telegram, client):
    """Send a text's chunks to the strict fake, and return the messages as it keeps them."""

    async def send(text, *, markdown=True):
        chunks = render(text, markdown=markdown)
        for chunk in chunks:
            await client.send_message(1001, chunk.text, entities=chunk.entities)
        messages = [await telegram.next_message(1001) for _ in chunks]
        assert [len(sent.entities) for sent in messages] == [len(c.entities) for c in chunks]
        return messages

    return send


def joined(messages):
    return "".join(message.text for message in messages)


def marked(messages, entity_type):
    return [text for message in messages for text in message.marked(entity_type)]


async def test_markdown_becomes_entities(deliver):
    [sent] = await deliver(
        "# Plan 😀\n\n**bold** *slanted* ~~gone~~ `a<b` [site](https://example.org/$a~b)\n\n"
        "- one\n- [x] two\n\n> quoted\n\n```c++\nx || y\n```"
    )
    assert sent.text == "Plan 😀\n\nbold slanted gone a<b site\n\n• one\n✅ two\n\nquoted\n\nx || y"
    assert sent.marked("bold") == ["Plan 😀", "bold"]
    kinds = ("italic", "strikethrough", "code", "text_link", "blockquote", "pre")
    expected = ["slanted", "gone", "a<b", "site", "quoted", "x || y"]
    assert [text for kind in kinds for text in sent.marked(kind)] == expected
    extras = [entity.get("url") or entity.get("language") for entity in sent.entities]
    assert list(filter(None, extras)) == ["https://example.org/$a~b", "c++"]


@pytest.mark.parametrize(
    "text",
    [
        "rate_limit < 5 & **open",
        "List<String> and Map<K, V>",
        "<div>\nkept\n</div>\n\n<!-- this too -->",
        "<tg-spoiler>plain</tg-spoiler>",
        "2*3*4 and x**2 + y**2",
        "$5 and $6, or 5$/6$",
        "snake_case_name and __init__.py",
        "a || b || c",
        "~5 min to ~10 min",
        "0 9 * * * and */5 * * * *",
        "* * * * *",
        "[1]: https://example.org/source",
        "[](https://example.org)",
    ],
)
async def test_text_that_only_looks_like_markup_is_kept(deliver, text):
    [sent] = await deliver(f"**Note**\n\n{text}")
    assert sent.text == f"Note\n\n{text}"
    assert len(sent.entities) == 1


async def test_escapes_work_outside_code_only(deliver):
    assert joined(await deliver(r"\$5 \<a> &lt; `\$x`")) == r"$5 <a> < \$x"


@pytest.mark.parametrize(
    "source",
    [
        "| a | b |\n|---|---|\n| 1 | 2 | surplus |",
        "10. March: dentist\n15. March: vet",
        '[site](https://example.org "its title")',
        "```the whole answer\n```",
        "#",
        "\ufdd0 **x**",
        "- " * 1000 + "deep",
        "| a |\n|---|\n| " + "wide" * 200 + " |\n" + "x\n" * 200,
    ],
    ids=lambda source: source[:20],
)
def test_what_conversion_would_damage_is_shown_as_written(source):
    assert render(source, markdown=True) == [Chunk(source)]


@pytest.mark.parametrize(
    "url",
    ["/etc/hosts", "a.md", "http://localhost:80", "mailto:a@b.org", "http://a.b:99999", "tg://x"],
)
async def test_a_link_that_is_no_web_address_shows_it_as_text(deliver, url):
    [sent] = await deliver(f"*😀 [here]({url}) and* [there]({url})**next**")
    assert sent.text == f"😀 here ({url}) and there ({url})next"
    assert sent.marked("italic") == [f"😀 here ({url}) and"]
    assert sent.marked("bold") == ["next"]


async def test_links_survive_in_tables_and_around_code(deliver):
    [sent] = await deliver("[`f`](https://a.org)\n\n| a |\n|---|\n| [b](https://b.org) |")
    assert (sent.marked("text_link"), sent.marked("code")) == (["f"], [])
    assert "https://b.org" in sent.marked("pre")[0]


async def test_code_in_a_list_item_keeps_its_own_lines(deliver):
    [sent] = await deliver("1. Install 😀\n   ```\n   make\n   ```\n   then wait\n2. Run")
    assert sent.text == "1. Install 😀\nmake\nthen wait\n2. Run\n"
    assert sent.marked("pre") == ["make"]


async def test_a_long_code_block_is_code_in_every_part(deliver):
    code = "\n".join(f"print({line:07})" for line in range(400))
    messages = await deliver(f"```python\n{code}\n```")
    assert len(messages) == 2
    assert messages[0].text.endswith(")\n")
    assert "".join(marked(messages, "pre")) == code


@pytest.mark.parametrize("markdown", [True, False])
@pytest.mark.parametrize("symbol", ["😀", "👍🏽", "👨‍👩‍👧", "e\u0301"])
async def test_thousands_of_emoji_are_cut_between_symbols(deliver, symbol, markdown):
    messages = await deliver("a" + symbol * 3000, markdown=markdown)
    assert joined(messages) == "a" + symbol * 3000
    assert len(messages) > 1
    assert all(message.text.startswith(symbol) for message in messages[1:])


async def test_no_message_has_more_entities_than_telegram_shows(deliver):
    words = [f"w{number}" for number in range(350)]
    messages = await deliver("> " + " ".join(f"**{word}**" for word in words))
    assert marked(messages, "bold") == words
    assert len(messages) == 4


async def test_long_links_are_spread_over_messages(deliver):
    messages = await deliver(f"[a](https://example.org/{'x' * 1000}) " * 12)
    assert [len(message.entities) for message in messages] == [8, 4]


@pytest.mark.parametrize("mark", ["\n\n", "\n", ". ", " "])
def test_the_cut_falls_on_the_best_break(mark):
    first = "a" * 3000 + mark
    rest = "b" * 2000 if mark == " " else "b " * 1000
    assert render(first + rest, markdown=False) == [Chunk(first), Chunk(rest)]


def test_plain_text_is_kept_exactly():
    text = "  **a** <b> &amp; \\* \r\n".ljust(4096, "x")
    assert render(text, markdown=False) == [Chunk(text)]


@pytest.mark.parametrize("markdown", [True, False])
async def test_blank_stretches_make_no_message(deliver, markdown):
    assert await deliver(" \n\u200b", markdown=markdown) == []
    messages = await deliver("a" + " " * 9000 + "b", markdown=markdown)
    assert [message.text.strip() for message in messages] == ["a", "b"]


@pytest.mark.parametrize("markdown", [True, False])
async def test_lone_surrogates_and_nul_are_replaced(deliver, markdown):
    assert joined(await deliver("a\ud83db\0c\ude00", markdown=markdown)) == "a�b�c�"


def test_plain_text_does_not_load_the_markdown_converter():
    script = (
        "import sys; from wakeful.bot.outbound.split import render; render('hi', markdown=False);"
        "sys.exit('telegramify_markdown' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


SOUND = (
    *("@", "**@**", "*@*", "`@`", "~~@~~", "***@ 😀***", "<@>", "$@$", "||@||", "👨‍👩‍👧 @"),
    *("[@](https://example.org)", "[x](/@)", "![@](https://example.org/a.png)", "\n> @", "\n- @"),
    *("\n\n## @\n", "\n\n```\n@\n```\n", "\n\n| @ | b |\n|---|---|\n| c | d |\n\n"),
)
BROKEN = (
    *"*_`[]()<>|\\#\n\r\t\0\ud83d",
    "**",
    "```",
    "\n    ",
    "](@)",
    "<!--",
    "\n[@]: x\n",
    "\n7. ",
)


def document(seed):
    """A text, and the numbered words in it. Odd seeds mix in broken markup."""
    draw = random.Random(seed)
    shapes = draw.sample(SOUND, 6) + (draw.sample(BROKEN, 3) if seed % 2 else [])
    parts = [draw.choice(shapes) for _ in range(draw.choice([5, 50, 1200]))]
    words = [f"w{number}w" for number, part in enumerate(parts) if "@" in part]
    return " ".join(part.replace("@", f"w{number}w") for number, part in enumerate(parts)), words


async def test_any_text_arrives_with_every_word_in_order(deliver):
    for seed in range(50):
        text, words = document(seed)
        messages = await deliver(text)
        shown = "\n".join(message.text for message in messages)
        place = 0
        for word in words:
            place = shown.find(word, place)
            assert place >= 0, f"Seed {seed} lost {word}."
        if seed % 2 == 0:
            assert "**" not in shown, f"Seed {seed} fell back to plain text."
            assert joined(render(text, markdown=False)) == text
        assert render(text, markdown=True) == render(text, markdown=True)
