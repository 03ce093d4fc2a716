from zoneinfo import ZoneInfo

import pytest

from tests.support.clock import at
from wakeful.scheduler.schedules.words.follow_up import complete
from wakeful.scheduler.schedules.words.reader import Question, Reminder, read_reminder


def read(text):
    return read_reminder(text, ZoneInfo("Europe/Rome"), at("2027-01-06T10:00:00Z"))  # a Wednesday


def answered(request, answer):
    assert isinstance(read(request), Question)
    return complete(request, answer, read)


@pytest.mark.parametrize(
    ("request_", "answer", "meant"),
    [
        ("remind me to call Sam please", "tomorrow at 9", "tomorrow at 9 call Sam"),
        ("call Sam", "In 20 min.", "in 20 min call Sam"),
        ("call Sam", "friday at 9 call sam", "friday at 9 call sam"),
        ("in 20 min", "in 20 min call Sam", "in 20 min call Sam"),
        ("in 20 min", "no sugar", "in 20 min no sugar"),
        *(
            ("tomorrow at 6 gym", answer, "tomorrow at 18:00 gym")
            for answer in (
                *("I mean 18:00", "no, 18:00", "yes 6pm", "18:00 please", "6pm thanks"),
                *("18", "pm", "the evening", "the second one"),
            )
        ),
        ("tomorrow at 6 gym", "make it 7pm", "tomorrow at 19:00 gym"),
        ("tomorrow at 6 gym", "am", "tomorrow at 06:00 gym"),
        ("next friday at 9 dentist", "the first", "on 8 January at 9 dentist"),
        ("tomorrow at 6 run", "18:00", "tomorrow at 18:00 run"),
        ("every day at 6 run", "06:00", "every day at 06:00 run"),
        ("next friday at 9 dentist", "15 January", "on 15 January at 9 dentist"),
        ("next friday at 9 dentist", "Fri 8 Jan", "on 8 January at 9 dentist"),
        ("a week from wednesday dentist", "the first", "on 13 January dentist"),
        ("3 days after 5 january dentist", "the first", "on 8 January dentist"),
        ("monday in 2 weeks dentist", "the later one", "on 25 January dentist"),
        ("on 01/02 at 9 dentist", "1 February", "on 1 February at 9 dentist"),
        ("tomorrow late evening pack", "at 10", "tomorrow at 22:00 pack"),
        ("remind me in 20 min", "call Sam", "in 20 min call Sam"),
        ("go and look at 3 flats", "tomorrow at 9", 'tomorrow at 9 "go and look at 3 flats"'),
    ],
)
def test_an_answer_completes_the_request(request_, answer, meant):
    assert isinstance(read(meant), Reminder)
    assert read(answered(request_, answer)) == read(meant)


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ("call Sam", "tell me a joke"),
        ("call Sam", "will it rain tomorrow at 9?"),
        ("in 20 min", "never mind"),
        ("call dad", "cancel my dentist reminder tomorrow at 9"),
        ("call dad", "every weekday at 8, sum up the news for me"),
        ("in 20 min", "every weekday at 8, sum up the news for me"),
    ],
)
def test_a_change_of_subject_is_no_answer(request_, answer):
    assert answered(request_, answer) is None


@pytest.mark.parametrize(
    "phrase",
    [
        *("tomorrow at 9 New York time call Bob", "tomorrow at 9 Los Angeles time call Bob"),
        *("14.02 flowers", "25.12 presents", "tomorrow at 9;30 bank"),
    ],
)
def test_what_may_name_another_time_is_asked_about(phrase):
    question = read(phrase)
    assert isinstance(question, Question)
    assert "not a time of day" not in question.text
