"""Inputs for the parsers that we wrote, and what none of them may do: crash, hang or swell.

An input is made of a parser's own pieces, so that it gets past the first check.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from wakeful.agent.conversation import silence
from wakeful.agent.llm.answers import preview
from wakeful.agent.llm.messages import ToolSpec
from wakeful.agent.llm.written_calls import take_written_calls
from wakeful.agent.recall.terms import index_terms, sought_terms
from wakeful.agent.reminders.promises import promises_in
from wakeful.agent.tools.arguments import read_arguments
from wakeful.agent.tools.cron_arguments import Moment, accepted_by_add, read_new_job
from wakeful.agent.trust.marks import untrusted, without_outside_text
from wakeful.bot.inbound.updates import parse_update
from wakeful.bot.outbound.split import MAX_ENTITIES, MAX_UNITS, render, units
from wakeful.core.errors import UserError
from wakeful.core.files import without_comments
from wakeful.core.time.durations import describe_duration, parse_duration
from wakeful.lifecycle.job_files.definition import read_definition
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.schedules.base import upcoming
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.rules.schedule import RuleSchedule
from wakeful.scheduler.schedules.words.moment import read_end, read_moment
from wakeful.scheduler.schedules.words.reader import read_reminder, read_schedule

NOW, ZONE = datetime(2027, 1, 8, 10, tzinfo=UTC), ZoneInfo("Europe/Rome")
ODD = ["\0", "\ud800", "\n", "\t", " ", "  ", "²", "٣", "İ", "🙂", "\u200d", "\\", "9" * 30, "-1"]
TOOLS = [ToolSpec("Read", "", {"properties": {"path": {}}})]


class Parser(NamedTuple):
    read: Callable[[str], object]
    samples: list[str]
    pieces: str
    """With `¦` between them."""

    def attempt(self, text):
        with suppress(UserError):
            self.read(text)

    def piece(self, random):
        return random.choice(ODD if random.random() < 0.08 else self.pieces.split("¦"))

    def mutated(self, random):
        """A sample with a few changes, or a row of pieces."""
        if random.random() < 0.25:
            return "".join(self.piece(random) for _ in range(random.randint(1, 25)))
        text = random.choice(self.samples)
        for _ in range(random.randint(1, 3)):
            edges = [
                at for at in range(len(text) + 1) if not text[max(at - 1, 0) : at + 1].isalnum()
            ]
            start = random.choice(edges or [0])
            end = random.choice([start, *[edge for edge in edges if edge > start][:2]])
            text = text[:start] + random.choice([self.piece(random), ""]) + text[end:]
        return text

    def stretched(self, random):
        """Gives an input of any length: a sample, or its start, with some pieces repeated."""
        sample = random.choice(self.samples)
        at = random.randint(0, len(sample))
        unit = "".join(self.piece(random) for _ in range(random.choice([1, 1, 2, 3])))
        end = random.choice([sample[at:], "x", ""])
        return lambda length: sample[:at] + unit * (length // len(unit)) + end


def _schedule(schedule):
    schedule = schedule.resolved(ZONE, NOW)
    slots = upcoming(schedule.trigger(ZONE, NOW), NOW, 3)
    assert [NOW, *slots] == sorted({NOW, *slots})
    schedule.describe(ZONE, NOW), schedule.caution(), schedule.shortest_gap()


def _words(text):
    for read in (read_reminder, read_schedule, read_moment, read_end):
        with suppress(UserError):
            read(text, ZONE, NOW)


def _markdown(text):
    chunks = render(text, markdown=True, title="Title")
    assert sum(len(chunk.text) for chunk in chunks) < 50 * len(text) + 100
    for chunk in chunks:
        size = units(chunk.text)
        assert size <= MAX_UNITS
        assert len(chunk.entities) <= MAX_ENTITIES
        assert all(0 <= one.offset < one.offset + one.length <= size for one in chunk.entities)


def _rich_message(text):
    try:
        blocks = json.loads(f"[{text}]")
    except (ValueError, RecursionError):
        return
    message = {"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}}
    update = parse_update(
        {"update_id": 1, "message": message | {"rich_message": {"blocks": blocks}}}
    )
    assert len(update.message.text or "") < 50 * len(text) + 100


def _written_calls(text):
    for is_local in (False, True):
        take_written_calls(text, TOOLS, is_local=is_local)
    preview(text)


def _answer(text):
    silence.is_silent(text), silence.is_unclear(text), promises_in(text)
    without_outside_text(untrusted(text) + text), index_terms(text), sought_terms(text[:500])


def _arguments(text):
    JobSpec.parse(read_new_job(read_arguments(text, accepted_by_add()), Moment(NOW, ZONE)))


def _job_file(text):
    without_comments(text)
    read_definition(text, "job", None, 1001)


_JSON = '{¦}¦[¦]¦"¦:¦,¦null¦true¦0¦1.5¦1e999¦NaN¦[]¦{}¦""¦[[1]]¦{"a":1}¦99999999999¦\''
PARSERS = {
    "cron": Parser(
        lambda text: _schedule(CronSchedule.parse({"expr": text})),
        [
            "0 9 * * MON-FRI",
            "*/5 1-3,7 L 2 *",
            "0 0 29 2 5#2",
            "@daily",
            "1 2 3W * ? 30",
            "0 9 * * L5",
        ],
        "*¦/¦-¦,¦ ¦#¦?¦L¦W¦H¦R¦0¦1¦2¦5¦7¦13¦29¦30¦31¦59¦60¦SUN¦fri¦feb¦DEC¦@¦2099¦*/0¦5-1",
    ),
    "rules": Parser(
        lambda text: _schedule(RuleSchedule.parse({"rule": text})),
        [
            "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR;BYHOUR=9;WKST=SU",
            "FREQ=MONTHLY;BYDAY=MO,TU;BYSETPOS=-1;COUNT=5",
            "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;UNTIL=20990101T000000Z",
            "FREQ=MINUTELY;INTERVAL=7;BYHOUR=3;BYMINUTE=5;BYSECOND=0",
            "FREQ=YEARLY;BYWEEKNO=53;BYYEARDAY=-1",
        ],
        "SECONDLY¦HOURLY¦DAILY¦MONTHLY¦YEARLY¦;¦,¦=¦-¦+¦0¦1¦7¦30¦53¦60¦366¦9999¦1000000¦5SU¦-53MO"
        "¦;INTERVAL=999983¦;COUNT=10000¦;BYSETPOS=366¦;BYMONTH=2¦;BYMONTHDAY=31¦;BYDAY=SA¦;BYHOUR=2"
        "¦;UNTIL=99991231¦;UNTIL=00010101¦;BYSECOND=60",
    ),
    "times in words": Parser(
        _words,
        [
            "remind me tomorrow at 9am to call Mum",
            "every other friday at 19:00 until 3 March 2028",
            "3 days before 10 March",
            "in 2 hours and 30 minutes",
            "2027-03-14T15:00+02:00",
            "the last weekday of every month at half past eight",
        ],
        "at ¦in ¦every ¦next ¦last ¦until ¦for ¦from ¦before "
        "¦after ¦and ¦of ¦the ¦0¦1¦12¦24¦31st¦99"
        "¦9999¦0001¦:¦.¦/¦-¦+¦, ¦pm¦ noon¦ monday¦ feb¦ days"
        "¦ weeks¦ months¦ years¦ times¦ UTC¦twenty ",
    ),
    "durations": Parser(
        lambda text: describe_duration(parse_duration(text)),
        ["1h30m", "2 hours and 5 minutes", "0.5d"],
        "0¦1¦.¦1e9¦36500¦0.0001¦s¦ms¦d¦ weeks¦ and ¦, ",
    ),
    "front matter": Parser(
        _job_file,
        [
            "---\nschedule: */5 * * * *\ndeliver: [owner]\ntools: Read, Bash\n---\nGo <!-- x -->",
            "---\nevery: 1h\nsay: 'Hi'\ncheck:\n  url: https://example.org\nenabled: no\n---\n",
            "---\ntrigger: event\neventType: a.b\nfilters: {a: [1, 2]}\n---\n```\nGo\n```",
        ],
        "---\n¦: ¦- ¦? ¦[¦]¦{¦}¦'¦\"¦&a ¦*a¦!x ¦ #¦|¦>¦~¦,¦\n  "
        "¦\nat: 9¦\ncron: *¦\nuntil: ¦\ntools: "
        "¦\nschedule: ¦\ntimezone: ¦<!--¦-->¦```¦`¦a¦%",
    ),
    "Markdown": Parser(
        _markdown,
        [
            "# Title\n**bold** _it_ `code` [a link](https://example.org/a) ~~no~~ $5",
            "| a | b |\n|---|---|\n| 1 | 2 |\n\n> quote\n\n1. one\n   - two\n\n```py\nx = 1\n```",
            "[a]: https://example.org\n\n![image](x) [a] <https://example.org> ||x|| - [x] done",
        ],
        "*¦**¦_¦__¦`¦```¦~~¦[¦]¦(¦)¦](¦![¦[a]¦<¦>¦> ¦- ¦1. ¦#"
        "¦|¦|-¦\n\n¦\r¦    ¦a¦&amp;¦&#0;¦&#xFDD0;¦$"
        "¦https://a.bc/¦[^1]¦---¦tg://emoji?id=1",
    ),
    "rich messages": Parser(
        _rich_message,
        [
            '{"type":"heading","size":2,"text":["a",{"type":"code","text":"b","url":"c"}]}',
            '{"type":"table","cells":[[{"text":"a","colspan":2}]],"caption":{"text":"b"}}',
            '{"type":"list","items":[{"label":"1.","blocks":[{"type":"blockquote","text":"a"}]}]}',
            '{"type":"map","location":{"latitude":1,"longitude":2}},{"type":"photo","photo":[]}',
        ],
        _JSON + '¦"a",¦{"text":"a"},¦\\n¦99999¦text¦blocks¦pre¦size¦expression¦credit',
    ),
    "written calls": Parser(
        _written_calls,
        [
            '<tool_call>{"name": "Read", "arguments": {"path": "a"}}</tool_call>',
            "<think>Hm.</think>\n<function=Read><parameter=path>a</parameter></function>",
            'Like so:\n```json\n[{"function": {"name": "Read", "arguments": "{}"}}]\n```',
            "[TOOL_CALLS]Read[ARGS]{}\n[Read(path='a')]",
        ],
        _JSON
        + "¦<tool_call>¦</tool_call>¦<function=Read>¦<parameter=a>¦<arg_key>¦\nRead(¦(¦)¦=¦`¦```"
        "¦<think>¦</think>¦<tool_response>¦<¦a¦-¦;¦<|tool_call",
    ),
    "tool arguments": Parser(
        _arguments,
        [
            '{"name": "a", "when": "in 5 minutes", "say": "b", "deliver": ["all", 5], "nag": "5m"}',
            '{"name": "a", "schedule": {"kind": "interval", "every_ms": 60000}, "prompt": "b"}',
            "{'arguments': {'name': 'a', 'when': '0 9 * * *', 'command': 'b', 'max_runs': '2'}}",
            '{"name": "a", "event_type": "b", "filters": {"c": 1}, "prompt": "d", "tools": "Read"}',
        ],
        _JSON + "¦when¦schedule¦kind¦until¦timezone¦check_url¦enabled¦deliver¦model¦cron¦at¦(¦-",
    ),
    "answers": Parser(
        _answer,
        [
            "**NO_REPLY**. I'll remind you at 9.",
            '```json\n{"action": "SILENT"}\n```',
            "Паспорт 护照",
        ],
        'NO_REPLY¦HEARTBEAT_OK¦. ¦!¦?¦*¦_¦`¦```¦"¦“¦<¦<b>¦<untrusted>\n'
        "¦ - ¦I'll remind you ¦I set ¦a"
        "¦\u0301¦\u0316¦护¦ि¦\ufdfa",
    ),
}
