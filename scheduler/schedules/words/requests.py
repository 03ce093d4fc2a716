"""How people ask for a reminder, and how to tell that from what only looks like it."""

import re

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.words.grammar.phrases import is_only_time
from wakeful.scheduler.schedules.words.grammar.vocabulary import DURATION
from wakeful.scheduler.schedules.words.when import unsure_about

_OPENING_LENGTH = 120

_DO_NOT = "(?:don['’]?t|do not)"
_POLITE = (
    r"(?:(?:hey|hi|hello|oh|ok|okay|also|and|please|pls|plz|kindly|just|wakeful|"
    r"(?:can|could|would|will) (?:you|u)|i(?: need| want|['’]?d like| would like) you to|"
    rf"(?:be sure|make sure|remember|{_DO_NOT} forget) to|make sure you)[ ,!]{{1,3}}){{0,4}}"
)
_ORDERS = (
    r"(?:set(?: up)?|add|create|make|schedule|put|(?:set|give|send) me|"
    r"i(?: need| want|['’]?d like| would like)|(?:can|could) i (?:get|have))"
)
_REQUEST = re.compile(
    rf"(?i)\b{_POLITE}(?:"
    r"(?:remind|ping|nudge|poke|buzz) (?:me|us)|give me a (?:nudge|ping|shout)|"
    rf"{_DO_NOT} let (?:me|us) forget|help me remember|make sure i (?:remember|{_DO_NOT} forget)|"
    rf"{_ORDERS} (?:an? )?(?:(?P<period>daily|weekly|monthly) )?"
    r"(?:reminder|(?P<device>alarm|timer))|"
    r"(?:new )?reminder(?=:| to | for )|"
    r"(?P<tell>(?:tell|text|message|notify|alert) me)|"
    r"(?P<wake>wake me)"
    r")\b"
)
_EVERY = {"daily": "every day", "weekly": "every week", "monthly": "every month"}
_CLOSING = re.compile(
    r"(?i)[ ,.?]{1,2}(?:please|pls|thanks|thank you|thx|(?<=, )(?:ok|okay|will you))[.!?]{0,3}$"
)

# "Remind me what we said" asks for an answer now, and "ping me if it rains" for a watch.
_NEEDS_AN_ANSWER = (
    r"(?:(?:of |about )?(?:what|who|why|how|where|which|whether)|if|when(?:ever)?|unless|"
    r"as soon as|once (?:i|we|it|the)|(?:did|do|does|have|am|is|are|was|were) "
    r"(?:i|we|you|there|it)|(?:is|are|was|were|does|did) (?:the|my|our)|"
    r"the (?:name|address|number|password|time of|date of)|"
    r"(?:of|about) (?:anything|everything|(?:all )?the things)|"
    r"(?:of|about) (?:all )?(?:my|our|any|\w+['’]s) (?:upcoming |next |open )?"
    r"(?:appointments|meetings|plans|events|tasks|to-?dos|deadlines|classes|reminders|jobs))\b"
)
_ASKS_NOW = re.compile(rf"(?i)(?: again)?[ ,:]*{_NEEDS_AN_ANSWER}")
_ASKS_FOR_WORK = re.compile(
    rf"^(?:wake me (?:up )?)?(?:{_NEEDS_AN_ANSWER}|with\b|(?:and )?(?:summari[sz]e|sum up)\b)|"
    r"^(?:about|of) (?:new|any)\b|^(?=(?:about|of|the|my|today['’]s) )(?:about |of )?"
    r"(?:the |my |today['’]s )?(?:latest|unread|news|weather|forecast|calendar|agenda|schedule)\b|"
    r"\b(?:(?:tell|send|give|show|brief|text|email) me|let me know|(?:can|could) you)\b|"
    r"[.!?] (?:and|also|what|who|why|how|where|which)\b|\b(?:unless|only if|only when)\b"
)
_ABOUT_A_REMINDER = re.compile(
    r"\b(?:remind(?:ed|ing)? (?:me|us)|(?:ping|nudge)(?:ing)? me|never ?mind|scratch that|"
    r"no,? wait|i meant?|make (?:it|that) \d\w*|"
    r"instead(?! of))\b|^(?!(?:to )?(?:send|e-?mail|text|write) (?!me\b)).*\breminders?\b|"
    rf"^(?:snooze\b|(?:{_DO_NOT}|stop|quit|never|no need to) wak|(?:not|no|never|{_DO_NOT})$)"
)
_CALLS_OFF = re.compile(
    rf"(?i)\s*{_POLITE}(?:{_DO_NOT}(?! let| forget)|no|never|stop|cancel|delete|remove|pause|skip|"
    r"move|change|reschedule|postpone|did|why)\b"
)
_WATCH = re.compile(r"\b(?:if|when(?:ever)?|whether|as soon as|watch|monitor|track|an eye on)\b")
_POINTS_BACK = re.compile(r"(?:(?:again|to do|to|about|of) ){0,2}(?:it|this|that|them|again|too)")


def asks_for_a_reminder(text: str) -> bool:
    message = _tidy(text[: 2 * _OPENING_LENGTH])
    request = _find_request(message)
    return request is not None and not _ASKS_NOW.match(message, request.end())


def calls_something_off(text: str) -> bool:
    """Whether it opens as a cancellation, a change or a complaint does."""
    return _CALLS_OFF.match(text) is not None


def asks_for_a_watch(words: str) -> bool:
    return _WATCH.search(words) is not None


def without_request(text: str) -> str:
    """Without "remind me", "please" and extra spaces."""
    message = _CLOSING.sub("", _tidy(text))
    request = _find_request(message)
    if request is None:
        return re.sub(r"(?i)^me[ ,:]+", "", message)  # It came after /remind.
    lead = _lead(request)
    rest = message[request.start("wake") if request["wake"] else request.end() :]
    rest = _with_plain_time(rest.lstrip(" ,:").removesuffix("?"))
    if request["device"] and is_only_time(rest.removeprefix("for ")):
        rest = f"{rest} {request['device']}"
    period = _EVERY.get((request["period"] or "").lower())
    return ", ".join(filter(None, (period, lead, rest)))


def refuse_talk_of_reminders(words: str) -> None:
    """A question about a reminder, or a change to one. It takes what is left beside the time."""
    if talk := _ABOUT_A_REMINDER.search(words):
        raise unsure_about(talk[0][-60:])


def refuse_other_wishes(words: str) -> None:
    """What is left beside the time has to be fit to be sent back as it is."""
    if _POINTS_BACK.fullmatch(words):
        raise UserError("What should I remind you of?")
    if _ASKS_FOR_WORK.search(words):
        raise UserError(
            "That seems to ask for more than a plain reminder, which only sends your words back. "
            'If that is all you want, put them in quotes, like: at 5pm "what to wear"'
        )


def _tidy(text: str) -> str:
    message = "\n".join(" ".join(line.split()) for line in text.strip().splitlines())
    return re.sub(r"(?i)^/remind(?:@\w+)?(?: me)?\b", "remind me", message)


def _find_request(message: str) -> re.Match[str] | None:
    """It opens the message, or follows a time that does."""
    request = _REQUEST.search(message, 0, _OPENING_LENGTH)
    if request is None or not is_only_time(_lead(request)):
        return None
    if request["tell"]:  # "Tell me at 5 to leave" is one, and "tell me the news at 5" is not.
        time, to, _ = message[request.end() :].lower().partition(" to ")
        return request if to and is_only_time(time[:_OPENING_LENGTH]) else None
    return request


def _lead(request: re.Match[str]) -> str:
    return re.sub(rf"(?i)^{_POLITE}", "", request.string[: request.start()]).strip(" ,:-\n")


def _with_plain_time(rest: str) -> str:
    """A reminder "for 10 minutes" is in 10 minutes, and one "for 7" is at 7."""
    rest = re.sub(rf"(?i)^for (?={DURATION}(?: to | from now|$))", "in ", rest)
    return re.sub(r"(?i)^for (?=\d\d?(?:[.:]\d\d)?(?: to | to(?:morrow|night|day)|$))", "at ", rest)
