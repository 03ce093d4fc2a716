"""Sorts Telegram's errors into those that pass and those that do not, in words for a person.

The Bot API gives most refusals the same code, so they are told apart by their descriptions.
"""

import re
from datetime import timedelta

import httpx
from socksio import SOCKSError
from telegram import error as api

from wakeful.core.errors import PermanentError, TransientError
from wakeful.scheduler.outbox.service import ChatNotStartedError, OutageError

MAX_DESCRIPTION_CHARS = 200


class TopicGoneError(PermanentError):
    """The forum topic is deleted or closed; the chat itself may still take the message."""


class BadFormattingError(PermanentError):
    """The entities were refused; the same text without them may pass."""


class TokenRefusedError(TransientError):
    """Nothing is wrong with the message, so it waits for the token to be put right."""


class OtherPollerError(TransientError):
    """Some other program gets this bot's updates."""


class WebhookSetError(TransientError):
    """Polling is refused until the webhook is deleted."""


class ChatMovedError(PermanentError):
    """The group has a new id, to which the message can go."""

    def __init__(self, new_chat_id: int) -> None:
        super().__init__("The group has become a supergroup and has a new id.")
        self.new_chat_id = new_chat_id


# The first pattern that is found in a description decides. Entities come first because their
# descriptions quote a URL, which may hold any of the other words.
_REFUSALS: tuple[tuple[str, type[PermanentError], str], ...] = (
    (
        r"^(can't parse (message)?entit|(receive an )?entit(y|ies)|.*custom emoji)",
        BadFormattingError,
        "Telegram refused the message's formatting.",
    ),
    (r"thread not found|topic_(deleted|id_invalid)", TopicGoneError, "The topic was deleted."),
    (r"topic_closed", TopicGoneError, "The topic is closed."),
    (r"blocked by the user", PermanentError, "The person has blocked the bot."),
    (r"user is deactivated", PermanentError, "The person's Telegram account was deleted."),
    (
        r"can't initiate conversation",
        ChatNotStartedError,
        "The person has not started the bot. Ask them to send it /start.",
    ),
    (
        r"chat not found|peer_id_invalid",
        ChatNotStartedError,
        "Telegram does not know this chat. Check the id, and send the bot /start from there.",
    ),
    (
        r"was kicked|not a member|channel_private",
        PermanentError,
        "The bot is no longer in the group. Add it again.",
    ),
    (r"chat was de(leted|activated)", PermanentError, "The group was deleted."),
    (
        r"(no|enough) rights to send|need administrator rights"
        r"|chat_(write_forbidden|restricted|send_plain_forbidden)",
        PermanentError,
        "The bot may not post this in the group. Ask an admin to allow it.",
    ),
    (r"file is too big|entity too large", PermanentError, "The file is too big for Telegram."),
)
_TOKEN = re.compile(r"\d+(:|%3A)[\w-]{20,}", re.IGNORECASE)


def classify(error: api.TelegramError) -> TransientError | PermanentError:
    """The error to raise in its place, `from None`: the original may hold the token."""
    match error:
        case api.RetryAfter():
            wait = error.retry_after
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
            return TransientError(f"Telegram asks the bot to wait {seconds:.0f} s.", seconds)
        case api.ChatMigrated():
            return ChatMovedError(error.new_chat_id)
        case api.InvalidToken():
            return TokenRefusedError(
                "Telegram refused the bot token.",
                fix="Check TELEGRAM_BOT_TOKEN against @BotFather.",
            )
        case api.Conflict() if "webhook" in error.message.lower():
            return WebhookSetError("A webhook is set for this bot token, so polling gets nothing.")
        case api.Conflict():
            return OtherPollerError(
                "Another program is polling with this bot token. Stop one of them."
            )
        case api.TimedOut():
            return OutageError("Telegram did not answer in time.")
        case _ if _is_refusal(error):
            return _refusal(error)
        case _ if isinstance(error.__cause__, httpx.ProxyError | SOCKSError):
            return OutageError(f"The proxy did not connect to Telegram ({error.__cause__}).")
        case _ if isinstance(error.__cause__, httpx.HTTPError):
            return OutageError("Telegram cannot be reached. Check the network and any proxy.")
        case _:
            return OutageError("Telegram is not working at the moment.")


def _is_refusal(error: api.TelegramError) -> bool:
    if "entity too large" in error.message.lower():  # 413, which the client calls a network error
        return True
    # The client chains the parse error when the answer was not JSON: a proxy's page, then.
    from_proxy = isinstance(error.__cause__, api.TelegramError)
    return isinstance(error, api.BadRequest | api.Forbidden) and not from_proxy


def _refusal(error: api.TelegramError) -> PermanentError:
    for pattern, kind, sentence in _REFUSALS:
        if re.search(pattern, error.message, re.IGNORECASE):
            return kind(sentence)
    description = _TOKEN.sub("[token]", error.message)[:MAX_DESCRIPTION_CHARS].rstrip(".")
    return PermanentError(f"Telegram refused it: {description}.")
