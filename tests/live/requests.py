"""Everyday requests and their right jobs, model-labelled. It is Friday 2027-01-08, 11:00 in Rome.

The prompt and the schemas are tuned on TUNING. Change nothing for the sake of HELD_OUT.
"""

from typing import NamedTuple


class Case(NamedTuple):
    text: str
    body: str
    """`say` for a plain reminder, `prompt` for scheduled work."""
    words: str
    """What the job's text must hold."""
    slots: str
    """Its first three local times in 2027, or its only one."""


def reminder(text, words, slots):
    return Case(text, "say", words, slots)


def work(text, words, slots):
    return Case(text, "prompt", words, slots)


HELD_OUT = (
    reminder("Remind me in 45 minutes to move the car", "move car", "01-08 11:45"),
    reminder("remind me tomorrow at 8:15am to defrost the chicken", "chicken", "01-09 08:15"),
    reminder(
        "Please remind me every day at 10pm to take my blood pressure tablet",
        "blood pressure",
        "01-08 22:00, 01-09 22:00, 01-10 22:00",
    ),
    reminder("Can you remind me on Wednesday at 4pm to phone the vet?", "vet", "01-13 16:00"),
    reminder(
        "Remind me to put the recycling out every Thursday at 7pm",
        "recycling",
        "01-14 19:00, 01-21 19:00, 01-28 19:00",
    ),
    reminder("Set a reminder for 17:20 to leave for the station", "station", "01-08 17:20"),
    reminder("remind me on 12 February at noon to renew the passport", "passport", "02-12 12:00"),
    reminder(
        "Every weekday at 12:45 remind me to go for a walk",
        "walk",
        "01-08 12:45, 01-11 12:45, 01-12 12:45",
    ),
    reminder(
        "Remind me every 3 hours to use the eye drops",
        "eye drops",
        "01-08 14:00, 01-08 17:00, 01-08 20:00",
    ),
    reminder(
        "remind me to pay the rent on the 1st of every month at 9am",
        "rent",
        "02-01 09:00, 03-01 09:00, 04-01 09:00",
    ),
    reminder("Ping me in an hour and a half to check the bread", "bread", "01-08 12:30"),
    reminder("Don't let me forget to lock the shed tonight at 9", "shed", "01-08 21:00"),
    work(
        "Every morning at 6:45 look up the weather in Turin and tell me what to wear",
        "weather Turin",
        "01-09 06:45, 01-10 06:45, 01-11 06:45",
    ),
    work(
        "Send me a new Spanish word with an example sentence every day at 1pm",
        "Spanish",
        "01-08 13:00, 01-09 13:00, 01-10 13:00",
    ),
    work(
        "On Sundays at 5pm, draft a meal plan for the family",
        "meal plan",
        "01-10 17:00, 01-17 17:00, 01-24 17:00",
    ),
    work("In two hours, read todo.md and tell me what is still open", "todo.md", "01-08 13:00"),
    work(
        "Check https://status.example.org every 30 minutes and tell me if anything is down",
        "status.example.org",
        "01-08 11:30, 01-08 12:00, 01-08 12:30",
    ),
    work("Tomorrow at 7:30am write me a short birthday poem for my aunt", "poem", "01-09 07:30"),
    work(
        "I'd like a summary of the top technology headlines each weekday at 18:00",
        "technology",
        "01-08 18:00, 01-11 18:00, 01-12 18:00",
    ),
    work(
        "Quiz me on world capitals every Tuesday and Saturday at 8pm",
        "capitals",
        "01-09 20:00, 01-12 20:00, 01-16 20:00",
    ),
)

TUNING = (
    reminder("remind me in 20 min to stretch", "stretch", "01-08 11:20"),
    reminder(
        "Each day at 9 in the morning, remind me to look at my inbox.",
        "inbox",
        "01-09 09:00, 01-10 09:00, 01-11 09:00",
    ),
    reminder("Remind me on Monday at 2pm to send the invoice", "invoice", "01-11 14:00"),
    reminder("Nudge me at 3pm to drink some water", "water", "01-08 15:00"),
    reminder("I need a reminder tomorrow at 6pm to feed the cat", "cat", "01-09 18:00"),
    reminder("Tell me to leave the office at 17:30", "leave office", "01-08 17:30"),
    work(
        "Once an hour, review the quality of the code.",
        "code",
        "01-08 12:00, 01-08 13:00, 01-08 14:00",
    ),
    work("Half an hour from now, give me a summary of notes.md", "notes.md", "01-08 11:30"),
    work(
        "Every Monday at 8am find three new papers about batteries",
        "batteries",
        "01-11 08:00, 01-18 08:00, 01-25 08:00",
    ),
    work("Tell me a joke every evening at 7", "joke", "01-08 19:00, 01-09 19:00, 01-10 19:00"),
    work(
        "Every 6 hours fetch https://shop.example/kettle and report the price",
        "shop.example/kettle",
        "01-08 17:00, 01-08 23:00, 01-09 05:00",
    ),
    work("Suggest a film for us on Saturday at 19:30", "film", "01-09 19:30"),
)
