import re
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

import pytest

from tests.scheduler.schedules.words.work import work_of
from wakeful.core.time.durations import parse_duration
from wakeful.scheduler.schedules.base import upcoming
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.interval import IntervalSchedule
from wakeful.scheduler.schedules.words.reader import (
    MAX_REMINDER_LENGTH,
    Doubt,
    Question,
    Reminder,
    is_reminder_request,
    read_reminder,
    read_schedule,
)

ROME = ZoneInfo("Europe/Rome")
NOW = datetime.fromisoformat("2027-01-06T14:00+01:00")
FRIDAY = datetime.fromisoformat("2027-01-08T11:00+01:00")


def table(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.split(" | ") for line in lines if line and not line.startswith("#")]


FORMS, UNCLEAR = table("phrases.txt"), table("unclear_phrases.txt")
EVERYDAY, REPEATS = table("everyday_phrases.txt"), table("repeats.txt")


def labelled(label):
    if label.startswith("every "):
        every = parse_duration(label.removeprefix("every "))
        return IntervalSchedule(every_ms=every // timedelta(milliseconds=1))
    return CronSchedule(expr=label) if "*" in label else f"2027-{label}"


def understood(schedule, now=NOW):
    if schedule.kind != "one_shot":
        return schedule
    return f"{schedule.trigger(ROME, now).next_after(now).astimezone(ROME):%Y-%m-%d %H:%M}"


def first_times(reminder):
    slots = upcoming(reminder.trigger(ROME, FRIDAY), FRIDAY, 3)[: reminder.max_runs]
    kept = (slot.astimezone(ROME) for slot in slots if slot <= (reminder.until or slot))
    return ", ".join(f"{slot:%Y-%m-%d %H:%M}".removeprefix("2027-") for slot in kept)


def test_everyday_phrases_give_no_wrong_job_and_nine_in_ten_need_no_question():
    answers = {phrase: read_reminder(phrase, ROME, FRIDAY) for phrase, _, _ in EVERYDAY}
    read = {
        phrase: [first_times(answer), answer.text]
        for phrase, answer in answers.items()
        if isinstance(answer, Reminder)
    }
    assert read == {phrase: label for phrase, *label in EVERYDAY if phrase in read}
    assert len(read) >= 0.9 * len(EVERYDAY), answers.keys() - read.keys()


@pytest.mark.parametrize(("phrase", "label", "text"), FORMS)
def test_a_clear_phrase_is_read(phrase, label, text):
    reminder = read_reminder(phrase, ROME, NOW)
    assert isinstance(reminder, Reminder), reminder
    assert (understood(reminder.schedule), reminder.text) == (labelled(label), text)
    assert (reminder.starts, reminder.until, reminder.max_runs, reminder.nag) == (None,) * 4


@pytest.mark.parametrize(("phrase", "kind", "times", "text"), REPEATS)
def test_a_repeat_has_the_plainest_kind_that_gives_its_times(phrase, kind, times, text):
    reminder = read_reminder(phrase, ROME, FRIDAY)
    assert isinstance(reminder, Reminder), reminder
    assert (reminder.schedule.kind, first_times(reminder), reminder.text) == (kind, times, text)


def test_working_days_are_those_of_the_country():
    jerusalem = ZoneInfo("Asia/Jerusalem")
    reminder = read_reminder("every working day at 8 standup", jerusalem, FRIDAY)
    assert f"{reminder.trigger(jerusalem, FRIDAY).next_after(FRIDAY):%a %d}" == "Sun 10"
    question = read_reminder("every working day at 8 standup", ZoneInfo("UTC"), FRIDAY)
    assert "Whose public holidays?" in question.text


def test_days_with_no_hour_are_elapsed_time_while_the_zone_is_unknown():
    reminder = read_reminder("every 3 days water", ZoneInfo("UTC"), NOW, zone_is_known=False)
    assert reminder.schedule == labelled("every 3d")


@pytest.mark.parametrize(("phrase", "words"), [(row[0], "".join(row[1:])) for row in UNCLEAR])
def test_an_unclear_phrase_gets_a_short_question(phrase, words):
    question = read_reminder(phrase, ROME, NOW)
    assert isinstance(question, Question), question
    assert words in question.text
    assert len(question.text) < 200


@pytest.mark.parametrize(
    ("said", "phrase", "label"),
    [
        ("01-06T08:00", "at 9 call", "01-06 09:00"),
        ("01-06T22:00", "at 9 call", "01-07 09:00"),
        ("01-06T08:00", "wednesday at 9 call", "01-06 09:00"),
        ("01-07T00:30", "tonight at 1 call", "01-07 01:00"),
        ("01-31T12:00", "in a month call", "02-28 09:00"),
        ("03-28T01:00", "in 2 hours call", "03-28 04:00"),
        ("03-27T12:00", "tomorrow at 2:30am call", "03-28 03:00"),
    ],
)
def test_the_reading_depends_on_when_it_is_said(said, phrase, label):
    now = datetime.fromisoformat(f"2027-{said}+01:00")
    assert understood(read_reminder(phrase, ROME, now).schedule, now) == labelled(label)


@pytest.mark.parametrize(
    ("said", "phrase", "choices"),
    [
        ("01-07T00:30", "tomorrow at 9 call", "Thu 7 Jan or Fri 8 Jan"),
        ("01-07T00:30", "daily starting tomorrow call", "Thu 7 Jan or Fri 8 Jan"),
        ("01-06T23:00", "at 2 call", "02:00 or 14:00"),
        ("01-06T07:00", "on wednesday call", "Wed 6 Jan or Wed 13 Jan"),
        ("01-06T07:00", "wednesday 6 january call", "Wed 6 Jan 2027 or Thu 6 Jan 2028"),
        ("01-10T12:00", "next monday at 9 call", "Mon 11 Jan or Mon 18 Jan"),
    ],
)
def test_at_some_times_more_is_unclear(said, phrase, choices):
    now = datetime.fromisoformat(f"2027-{said}+01:00")
    assert choices in read_reminder(phrase, ROME, now).text


def test_only_a_clock_time_depends_on_the_zone():
    assert read_reminder("tomorrow at 9 call", ROME, NOW).schedule.uses_clock_time
    assert not read_reminder("in 2 hours call", ROME, NOW).schedule.uses_clock_time


def test_the_text_keeps_its_lines_and_letters():
    assert read_reminder("In 5 min İzmir:\n- çay\n- 🥛", ROME, NOW).text == "İzmir:\n- çay\n- 🥛"


@pytest.mark.parametrize(
    ("message", "is_request"),
    [
        ("Remind me to call Sam at 5", True),
        ("hey, could you please remind me tomorrow", True),
        ("set a reminder for 5pm", True),
        ("Tomorrow at 9, remind me to call Sam", True),
        ("can you ping me in 5 about the oven", True),
        ("On every tuesday remind me to shop", True),
        ("don't let me forget the keys", True),
        ("wake me at 7", True),
        ("/remind@a_bot cada lunes yoga", True),
        ("I need a reminder on friday", True),
        ("tell me at 5 to leave", True),
        ("tell me the news at 5", False),
        ("tell me how to cook rice", False),
        ("ping me if the site is down", False),
        ("ping example.com every 5 minutes", False),
        ("every day at 9 summarise my PRs", False),
        ("did you remind me at 5?", False),
        ("what reminders do I have tomorrow?", False),
        ("cancel my reminder for friday", False),
        ("no need to remind me tomorrow", False),
        ("remind me, is the dentist on friday?", False),
        ("remind me what we decided", False),
        ("Remind me of my appointments tomorrow?", False),
        ("remind me of my appointment tomorrow", True),
        ("that reminds me of Rome", False),
        ("don't remind me", False),
    ],
)
def test_a_request_is_told_from_other_chat(message, is_request):
    assert is_reminder_request(message) is is_request


@pytest.mark.parametrize(
    ("phrase", "doubt"),
    [
        ("tomorrow at 6 run", Doubt.AMBIGUOUS),
        ("on 01/02 invoice", Doubt.AMBIGUOUS),
        ("call Sam", Doubt.INCOMPLETE),
        ("tomorrow at 9", Doubt.INCOMPLETE),
        ("today at 9am call Sam", Doubt.INCOMPLETE),
        ("call Sam after lunch", Doubt.NOT_UNDERSTOOD),
        ("rytoj joga", Doubt.NOT_UNDERSTOOD),
        ("on 01/02 after lunch invoice", Doubt.NOT_UNDERSTOOD),
        ("mañana at 6 run", Doubt.NOT_UNDERSTOOD),
        ("every second friday at 7pm run", Doubt.NOT_UNDERSTOOD),
    ],
)
def test_a_question_says_what_kind_of_doubt_it_has(phrase, doubt):
    assert read_reminder(phrase, ROME, NOW).doubt is doubt


@pytest.mark.parametrize(
    ("message", "label"),
    [
        ("every day at 9 summarise my PRs", "0 9 * * *"),
        ("send me the weather tomorrow at 8", "01-07 08:00"),
        ("on friday tell me if the parcel came", "01-08 09:00"),
        ("remind me to cancel the trial on friday", "01-08 09:00"),
        ("find flights on 3 March", None),
        ("let me know if it rains tomorrow at 5pm", None),
        ("don't send the news on sundays", None),
        ("please cancel the briefing at 8pm", None),
    ],
)
def test_the_schedule_of_any_request_is_read_unless_it_may_be_the_topic(message, label):
    said = read_schedule(message, ROME, NOW)
    assert (said and understood(said.schedule)) == (label and labelled(label))


def test_any_mix_of_words_gives_a_coming_time_or_a_question():
    random = Random(1)
    phrases = [row[0].split() for row in FORMS + UNCLEAR + EVERYDAY + REPEATS]
    for _ in range(2000):
        one, other = random.sample(phrases, 2)
        words = one[: random.randint(1, len(one))] + other[random.randrange(len(other)) :]
        answer = read_reminder(" ".join(words), ROME, NOW)
        assert answer.text, words
        if isinstance(answer, Reminder):
            assert answer.trigger(ROME, NOW).next_after(NOW) > NOW, words


@pytest.mark.parametrize(
    "piece",
    [
        *("at 1 and ", "mon ", "1", "in 1h ", ", ", '"', "-", "9pm x ", "|", "daily until "),
        *("twenty ", "in the ", "“", "a", "été ", "1.", "? ", "daily " + "go for " * 600),
    ],
    ids=lambda piece: piece[:12],
)
def test_the_work_for_a_message_is_small_and_grows_no_faster_than_its_length(piece):
    def work_at(length):
        message = f"tomorrow {piece * length}"[: length - 1] + "x"
        assert read_reminder(message, ROME, NOW).text  # It also compiles what it needs.
        return work_of(lambda: read_reminder(message, ROME, NOW))

    longest = work_at(MAX_REMINDER_LENGTH)
    assert longest < 1_000_000
    assert longest < 5 * work_at(MAX_REMINDER_LENGTH // 4)


def test_a_search_that_backtracks_counts_as_work():
    assert work_of(lambda: re.match(r"(?:a+)+b", "a" * 20)) > 10_000


def test_the_grammar_is_not_loaded_before_it_is_needed():
    code = (
        "import sys; from wakeful.scheduler.schedules.words import moment, reader; "
        "assert moment.depends_on_zone('2027-03-14T15:00'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    loaded = {name.rpartition(".")[2] for name in modules if ".schedules.words." in name}
    assert loaded == {"moment", "reader", "timing", "when"}


def test_a_longer_message_is_refused():
    assert "too long" in read_reminder("in 5 min " + "x" * MAX_REMINDER_LENGTH, ROME, NOW).text
