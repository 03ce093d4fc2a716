"""Thinking and tool calls that arrive as text are never shown."""

import json
import time

import pytest

from tests.agent.llm.conftest import ask
from tests.support.models import call, cut_short
from wakeful.agent.llm.answers import MAX_CALLS, clean_reply, preview
from wakeful.agent.llm.messages import Message, Reply, ToolSpec
from wakeful.scheduler.runs.usage import Usage

READ = ToolSpec("Read", "Read a file.", {"type": "object", "properties": {"path": {}}})
ARGUMENTS = '{"path": "a.txt"}'
CALL = f'{{"name": "Read", "arguments": {ARGUMENTS}}}'


def cleaned(text, *, is_local=False):
    reply = Reply(Message(role="assistant", text=text), Usage())
    return clean_reply(reply, ask(tools=[READ]), is_local=is_local).message


@pytest.mark.parametrize("nothing", ["<tool_call>[]</tool_call>", "<tool_call>[]", "[]"])
def test_an_empty_list_of_calls_is_neither_run_nor_shown(nothing):
    assert cleaned(nothing) == Message(role="assistant")


def test_an_answer_wrapped_as_a_tools_result_is_shown_bare():
    wrapped = "<tool_response>It is set.</tool_response>"
    assert (cleaned(wrapped).text, previews(wrapped)) == ("It is set.", {""})
    assert cleaned("Use <tool_response> there.").text == "Use <tool_response> there."


def previews(text):
    return {preview(text[:length]).strip() for length in range(len(text) + 1)}


@pytest.mark.parametrize("lead", ["", "One moment.\n"])
@pytest.mark.parametrize(
    "written",
    [
        f"<tool_call>{CALL}</tool_call>",
        f"<tool_call>\n[{CALL}]\n</tool_call>",
        f"<tool_call>{CALL}",
        CALL,
        f"[{CALL}]",
        f"```json\n{CALL}\n```",
        f"```\n[\n  {CALL}\n]\n```",
        f"```xml\n<tool_call>{CALL}</tool_call>\n```",
        f'{{"arguments": {ARGUMENTS}, "name": "Read"}}',
        '{"tool": "Read", "path": "a.txt"}',
        json.dumps({"tool_calls": [{"function": {"name": "Read", "arguments": ARGUMENTS}}]}),
        f'<|python_tag|>{{"name": "Read", "parameters": {ARGUMENTS}}}',
        f"[TOOL_CALLS] [{CALL}]",
        f"[TOOL_CALLS]Read[ARGS]{ARGUMENTS}",
        f"[TOOL_REQUEST]{CALL}[END_TOOL_REQUEST]",
        f"<function=Read>{ARGUMENTS}</function>",
        "<tool_call>\n<function=Read>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>",
        '<function_calls><invoke name="Read"><parameter name="path">a.txt</parameter></invoke>',
        "<tool_call>Read\n<arg_key>path</arg_key><arg_value>a.txt</arg_value></tool_call>",
        '[Read(path="a.txt")]',
    ],
)
def test_a_written_call_is_run_and_never_shown(lead, written):
    message = cleaned(lead + written)
    assert message.text == lead.strip()
    assert [(c.name, c.arguments) for c in message.tool_calls] == [("Read", ARGUMENTS)]
    assert all(lead.startswith(shown) for shown in previews(lead + written))


@pytest.mark.parametrize(
    "written",
    [
        f"<tool_call>{CALL[:-3]}</tool_call>",
        CALL[:-1],
        "<tool_call>{'name': 'Read', 'arguments': {}}</tool_call>",
        "<tool_call>",
        '<function=Read>{"pa',
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.Read:0<|tool_call_argument_begin|>{",
    ],
)
def test_a_broken_call_goes_back_to_the_model(written):
    message = cleaned(written)
    assert message.text == ""
    with pytest.raises(json.JSONDecodeError):
        json.loads(message.tool_calls[0].arguments)


@pytest.mark.parametrize("form", ["<tool_call>{}</tool_call>", "{}"])
def test_a_call_of_an_unknown_tool_goes_back_to_the_model(form):
    message = cleaned(form.format(CALL.replace("Read", "remind")))
    assert (message.text, message.tool_calls[0].name) == ("", "remind")


@pytest.mark.parametrize(
    "text",
    [
        "Some models write <think> before they answer, and </think> after.",
        "<think> is the tag that they use.",
        "They look like this:\n```\n<think>\nHm.\n</think>\n```",
        "Calls stand between <tool_call> and </tool_call>, or after [TOOL_CALLS].",
        f"It would be `{CALL}`.",
        'Qwen writes <tool_call>{"name": "get_time", "arguments": {}}</tool_call> for that.',
        '```json\n{"name": "Ada", "input": 3}\n```',
        '{"name": "Read", "pages": 300}',
        '{"action": "NO_REPLY"}',
        "Read(path) reads a file.\nprint(end='')",
        "Its thinking ends with </think>",
        f"A model writes <tool_call>{CALL}</tool_call> to read it.",
        f"Send {CALL}, and it answers.",
        'A rule:\n```json\n{"action": "Read", "resource": "db"}\n```',
        'Your shelves: [{"name": "Read"}, {"name": "Unread"}]',
        'Use:\n```python\nfrom files import Read\nRead(path="a.txt")\n```',
    ],
)
@pytest.mark.parametrize("is_local", [False, True])
def test_what_is_only_mentioned_stays(text, is_local):
    assert cleaned(text, is_local=is_local) == Message(role="assistant", text=text)


@pytest.mark.parametrize(
    "text",
    [
        f"A call looks like this:\n```\n<tool_call>{CALL}</tool_call>\n```",
        f"For example: {CALL}",
        f"So sieht es aus:\n```json\n{CALL}\n```\nDer Server liest es.",
    ],
)
def test_a_call_amid_an_explanation_is_run_only_for_a_local_model(text):
    assert cleaned(text) == Message(role="assistant", text=text)
    assert len(cleaned(text, is_local=True).tool_calls) == 1


def test_a_local_models_call_with_invented_arguments_goes_to_the_tool():
    reply = Reply(Message(role="assistant", text='Sure.\nCronAdd(hour="9")'), Usage())
    request = ask(tools=[ToolSpec("CronAdd", "Schedule.", {"properties": {"when": {}}})])
    message = clean_reply(reply, request, is_local=True).message
    assert (message.text, message.tool_calls[0].name) == ("Sure.", "CronAdd")


@pytest.mark.parametrize(
    "form",
    ["Both.\n```json\n{0}\n```\n```json\n{0}\n```", "Both.\n```\n{0}\n{0}\n```", "Both. {0} {0}"],
)
def test_several_written_calls_are_all_run(form):
    message = cleaned(form.format(CALL))
    assert (message.text, len(message.tool_calls)) == ("Both.", 2)


@pytest.mark.parametrize(
    "text",
    [
        "<think>Hm.</think> Hello",
        f"\n<think>\nPerhaps {CALL}\n</think>\n\nHello",
        "<thinking>Hm.</thinking><thought>Hm.</thought>Hello",
        "[THINK]Hm.[/THINK]Hello",
        "Hello\n<think>Hm.</think>",
    ],
)
def test_thinking_is_never_shown(text):
    assert (cleaned(text).text.strip(), cleaned(text).tool_calls) == ("Hello", ())
    assert all("Hello".startswith(shown) for shown in previews(text))


def test_thinking_that_the_prompt_opened_is_dropped():
    assert cleaned("They greet me.\n</think>\n\nHello").text == "Hello"


@pytest.mark.parametrize(
    "piece",
    ["<think>", "\n<think>", '{"a":', "<tool_call> ", " ", "`", "[", "<function=Read>", "a("],
)
def test_odd_text_takes_little_time(piece):
    began = time.process_time()
    text = "Hi " + piece * (200_000 // len(piece))
    cleaned(text), preview(text)
    assert time.process_time() - began < 1


async def test_a_streamed_answer_is_cleaned_with_its_previews(models, fake):
    fake.script(f"<think>Hm.</think> Looking.\n<tool_call>{CALL}</tool_call>")
    shown = []
    reply = await models.complete(ask(tools=[READ]), on_text=shown.append)
    assert (reply.message.text, reply.message.tool_calls[0].name) == ("Looking.", "Read")
    assert all("Looking.".startswith(text) for text in shown)


async def test_thinking_that_was_cut_off_is_not_an_answer(models, fake):
    fake.script(cut_short("<think> Let me see"))
    assert (await models.complete(ask())).message.text == ""


async def test_the_calls_of_one_answer_are_capped(models, fake):
    fake.script([call("Read", path=str(number)) for number in range(400)])
    calls = (await models.complete(ask(tools=[READ]))).message.tool_calls
    assert [json.loads(c.arguments)["path"] for c in calls] == [str(n) for n in range(MAX_CALLS)]
