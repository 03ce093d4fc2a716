"""Finds tool calls that a model wrote into its text, as models do on servers that miss them.

A call that cannot be read is still returned, with broken arguments. The tool's error then makes the
model try again, and the person never sees the markup. A call that an answer only shows, as an
example or as data, stays text: running it could delete a job that the person merely asked about.
"""

import ast
import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from wakeful.agent.llm.messages import ToolCall, ToolSpec

_MOST_CANDIDATES = 100
"""Reading one may take a pass over the text, so their number keeps the whole linear."""

_OPENER = (
    r"<(?:[\w-]+:)?(?:tool_?calls?|tool_use|function_?calls?)>|\[TOOL_(?:CALLS|REQUEST)\]"
    r"|<[|｜](?:python_tag|tool[_▁]calls?[\w▁]*|DSML[|｜]\w+)[|｜]?>"
)
_CLOSING_TAG = re.compile(
    r"</(?:[\w-]+:)?(?:tool_?calls?|tool_use|function(?:_?calls?)?|invoke)>"
    r"|\[END_TOOL_REQUEST\]|<[|｜](?:tool[_▁][\w▁]*end|eo[mt]_id)[|｜]>|</[|｜]DSML[|｜]\w+>",
    re.I,
)
_CLOSER = re.compile(rf"(?:\s*(?:{_CLOSING_TAG.pattern}))+", re.I)
_FUNCTION_TAG = r"<(?:function|invoke)(?:=| name=)[\"']?(?P<function>[\w.-]+)[\"']?>?"
_JSON_START = r"(?:\[\s{0,20})?\{\s{0,20}[\"']"
_PYTHON_START = r"^\[?(?P<python>\w+)\("
_CANDIDATE = re.compile(
    rf"(?P<code>(?<!`)`[^`\n]+`(?!`))|(?P<opener>(?:{_OPENER})\s*)|{_FUNCTION_TAG}"
    rf"|(?P<json>{_JSON_START})|{_PYTHON_START}",
    re.I | re.M,
)
# Some templates tell the model to write an empty list when it needs no tool.
_NO_CALL = re.compile(r"^<tool_call>\s{0,20}\[\]\s{0,20}(?:</tool_call>\s*|\Z)|\A\[\]\s*\Z", re.M)
# A small model may wrap its answer in the tag that its template puts around a tool's result.
_AS_A_RESULT = re.compile(r"\A\s*<tool_response>(.*?)(?:</tool_response>|\Z)", re.S)
_NAME_THEN_ARGUMENTS = re.compile(r"([\w.-]++)\s*+(?:\[ARGS\])?\s*+(?=\{|\(|<arg_key>)")
_NAME_IN_JSON = re.compile(r"""["'](?:name|tool|tool_name|function)["']\s*:\s*["']([\w.-]+)["']""")
_PARAMETER = re.compile(
    r"\s*(?:<parameter(?:=| name=)[\"']?([\w.-]+)[\"']?>(.*?)</parameter>"
    r"|<arg_key>([\w.-]+)</arg_key>\s*<arg_value>(.*?)</arg_value>)",
    re.S,
)
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "params", "action_input")
_PLACE = "\0"
_EMPTIED_FENCE = re.compile(rf"```\w*[\s,;]*{_PLACE}[\s,;{_PLACE}]*(?:```|\Z)")
_FENCE = "```"
_FENCE_OR_PLACE = re.compile(rf"{_FENCE}\w*|{_PLACE}")
_NAMES_ITS_ARGUMENTS = re.compile(r"""["'](?:arguments|parameters)["']""")
_SENTENCE_SO_FAR = re.compile(r"[\w,] +\Z")
_SENTENCE_GOES_ON = re.compile(r" +[a-z]|, [a-z]")
_INTRODUCES_AN_EXAMPLE = re.compile(
    r"\b(?:example|for instance|e\.g|looks? like|like (?:this|so)|such as|format|syntax)\b", re.I
)
_MAY_BEGIN_A_CALL = re.compile(
    r"\A\s*<tool_response>|"
    rf"{_OPENER}|{_FUNCTION_TAG}|{_JSON_START}|{_PYTHON_START}|```\w*+\s*(?:[\[{{<]|\w*\(|\w*\Z)"
    r"|(?:<[^<>\n]{0,40}|\[\w{0,20}|(?:\[\s{0,20})?\{?\s{0,20}|`{1,2})\Z",
    re.I | re.M,
)


@dataclass(frozen=True)
class _Found:
    calls: list[ToolCall]
    end: int


def take_written_calls(
    text: str, tools: Sequence[ToolSpec], *, is_local: bool
) -> tuple[str, list[ToolCall]]:
    """The text without its calls, and the calls, which have no ids yet."""
    if not tools:
        return text, []
    offered = {tool.name: tool.parameters.get("properties", ()) for tool in tools}
    text = _NO_CALL.sub("", _AS_A_RESULT.sub(r"\1", text))
    kept: list[str] = []
    calls: list[ToolCall] = []
    position = read_to = 0
    candidates = (match for match in _CANDIDATE.finditer(text) if not match["code"])
    for candidate in islice(candidates, _MOST_CANDIDATES):
        found = _read(text, candidate) if candidate.start() >= read_to else None
        if not found or not _is_meant(text, candidate, found, offered, is_local=is_local):
            continue
        closer = _CLOSER.match(text, found.end)
        read_to = closer.end() if closer else found.end
        before = text[position : candidate.start()]
        if not _is_example(_PLACE.join([*kept, before]), text[read_to:], is_local=is_local):
            kept.append(before)
            calls += found.calls
            position = read_to
    if not calls:
        return text, []
    rest = _EMPTIED_FENCE.sub("", _PLACE.join([*kept, text[position:]])).replace(_PLACE, "")
    return rest.strip(" \n,;"), calls


def before_any_call(text: str) -> str:
    """The part of an unfinished text that is safe to show, whatever follows."""
    suspect = _MAY_BEGIN_A_CALL.search(text)
    return text[: suspect.start()] if suspect else text


def _is_meant(
    text: str,
    candidate: re.Match[str],
    found: _Found,
    offered: Mapping[str, Collection[str]],
    *,
    is_local: bool,
) -> bool:
    """Whether it is a call and not data. One of an unknown tool must stand as only a call would."""
    before = text[: candidate.start()]
    is_offered = any(call.name in offered for call in found.calls)
    if candidate["opener"] or candidate["function"]:
        begins_a_line = not before.rpartition("\n")[2].strip()
        return is_offered or (begins_a_line and before.count(_FENCE) % 2 == 0)
    if not before.strip() and not text[found.end :].strip():
        return is_offered or '"arguments"' in text
    if _NAMES_ITS_ARGUMENTS.search(text, candidate.start(), found.end):
        return is_offered
    # A local model invents arguments, and a name such as CronAdd is no everyday word.
    if is_local and any(call.name in offered and not call.name.istitle() for call in found.calls):
        return True
    return all(call.name in offered and _fits(call, offered[call.name]) for call in found.calls)


def _fits(call: ToolCall, fields: Collection[str]) -> bool:
    """{"action": "Read", "resource": "db"} is a rule of access, and {"name": "Bash"} a shell."""
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return True
    return not fields or (isinstance(arguments, dict) and any(name in fields for name in arguments))


def _is_example(before: str, after: str, *, is_local: bool) -> bool:
    """Whether the text around a call shows it. A local model talks around its real calls too."""
    if _SENTENCE_SO_FAR.search(before[-10:]) and _SENTENCE_GOES_ON.match(after):
        return True
    is_fenced = before.count(_FENCE) % 2 == 1
    code_before = before.rpartition(_FENCE)[2].partition("\n")[2] if is_fenced else ""
    if re.search(r"\w", code_before):
        return True
    lead = _FENCE_OR_PLACE.sub("", before).strip().rpartition("\n")[2]
    if is_local or not lead:
        return False
    prose_after = after.partition(_FENCE)[2].partition(_FENCE)[0] if is_fenced else ""
    return bool(prose_after.strip() or _INTRODUCES_AN_EXAMPLE.search(lead))


def _read(text: str, candidate: re.Match[str]) -> _Found | None:
    if candidate["opener"]:
        return _read_tagged(text, candidate.end())
    if candidate["function"]:
        return _read_arguments(text, candidate.end(), candidate["function"])
    if candidate["python"]:
        return _read_python(text, candidate.start())
    return _read_json(text, candidate.start())


def _read_tagged(text: str, start: int) -> _Found | None:
    """What follows an opening tag. Plain words mean that the tag is only mentioned."""
    if function := re.compile(_FUNCTION_TAG).match(text, start):
        return _read_arguments(text, function.end(), function["function"])
    if found := _read_json(text, start) or _read_python(text, start):
        return found
    if named := _NAME_THEN_ARGUMENTS.match(text, start):
        return _read_arguments(text, named.end(), named[1])
    if text[start : start + 1] in "{[<":
        return _unreadable(text, start, "unnamed")
    return None


def _read_json(text: str, start: int) -> _Found | None:
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        named = _NAME_IN_JSON.search(text, start, start + 120)
        return _unreadable(text, start, named[1]) if named and text[start] in "{[" else None
    calls = _calls_in(value)
    return _Found(calls, end) if calls else None


def _calls_in(value: object) -> list[ToolCall]:
    match value:
        case list(items) | {"tool_calls": list(items)}:
            return [call for item in items for call in _calls_in(item)]
        case (
            {"function": dict(inner)} | {"tool_call": dict(inner)} | {"function_call": dict(inner)}
        ):
            return _calls_in(inner)
        case {"description": _, "parameters": _}:
            return []  # A tool's definition.
        case dict(fields):
            name_key = next((key for key in _NAME_KEYS if isinstance(fields.get(key), str)), None)
            if name_key:
                beside = {key: item for key, item in fields.items() if key != name_key}
                arguments = next((fields[key] for key in _ARGUMENT_KEYS if key in fields), None)
                # {"name": "Read", "pages": 300} may be a book.
                if arguments is not None or name_key != "name" or not beside:
                    return [_call(fields[name_key], beside if arguments is None else arguments)]
    return []


def _read_arguments(text: str, start: int, name: str) -> _Found | None:
    """A JSON object, or one tag for each argument."""
    arguments: dict[str, object] = {}
    end = start
    while parameter := _PARAMETER.match(text, end):
        key, value = (group for group in parameter.groups() if group is not None)
        arguments[key] = value.strip("\n")
        if value.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                arguments[key] = json.loads(value)
        end = parameter.end()
    if arguments or _CLOSER.match(text, end):
        return _Found([_call(name, arguments)], end)
    rest = text[start:].lstrip()
    with suppress(ValueError, RecursionError):
        value, end = json.JSONDecoder(strict=False).raw_decode(text, len(text) - len(rest))
        return _Found([_call(name, value)], end)
    return _unreadable(text, start, name) if rest[:1] in "{(<" else None


def _read_python(text: str, start: int) -> _Found | None:
    """`Read(path="a")` or a list of such calls, alone on a line."""
    line = _CLOSING_TAG.split(text[start : start + 5000].partition("\n")[0], maxsplit=1)[0]
    calls = []
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        tree = ast.parse(line, mode="eval").body
        for node in tree.elts if isinstance(tree, ast.List) else [tree]:
            match node:
                case ast.Call(ast.Name(name), [], keywords):
                    calls.append(_call(name, {k.arg: ast.literal_eval(k.value) for k in keywords}))
                case ast.Call(ast.Name(name), [ast.Dict() as arguments], []):
                    calls.append(_call(name, ast.literal_eval(arguments)))
    return _Found(calls, start + len(line)) if calls else None


def _unreadable(text: str, start: int, name: str) -> _Found:
    closer = _CLOSING_TAG.search(text, start)
    end = closer.start() if closer else len(text)
    # Never valid JSON, so that it cannot run with the wrong arguments.
    return _Found([ToolCall(id="", name=name, arguments=f"(unreadable) {text[start:end]}")], end)


def _call(name: str, arguments: object) -> ToolCall:
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(id="", name=name.removeprefix("functions."), arguments=written)
