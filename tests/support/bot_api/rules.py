"""What the Bot API accepts, and the words in which it refuses the rest."""

import json
import math
import re
import struct
from collections import defaultdict, deque
from urllib.parse import urlsplit

MAX_TEXT = 4096
MAX_CAPTION = 1024
MAX_ENTITIES = 100
MAX_CALLBACK_BYTES = 64
MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024
MAX_UPLOAD_BYTES = 50 * 1024 * 1024
MAX_PHOTO_BYTES = 10 * 1024 * 1024
MAX_PHOTO_SIDES = 10_000  # Width and height together.
MAX_PHOTO_RATIO = 20

ENTITY_TYPES = re.compile(
    "mention|hashtag|cashtag|bot_command|url|email|phone_number|bold|italic|underline|spoiler"
    "|strikethrough|(expandable_)?blockquote|code|pre|text_link|text_mention|custom_emoji|date_time"
)
CHAT_ACTIONS = re.compile(
    "typing|choose_sticker|find_location|upload_(photo|document)"
    "|(record|upload)_(video|voice|video_note)"
)
_BLANK = re.compile(r"[\s\x00-\x20\u180e\u200b-\u200f\u202e\u2800\ufeff\ufffc]*")


class ApiError(Exception):
    def __init__(self, code, description, **parameters):
        self.code = code
        self.body = {"ok": False, "error_code": code, "description": description}
        if parameters:
            self.body["parameters"] = parameters


def bad_request(cause, **parameters):
    return ApiError(400, f"Bad Request: {cause}", **parameters)


def too_many_requests(seconds):
    return ApiError(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def decode_parameters(raw):
    """Give the fields of a form the types that they would have in a JSON body."""
    words = {"text", "caption", "callback_query_id", "secret_token", "file_id", "url"}
    decoded = dict(raw)
    for name, value in raw.items():
        if isinstance(value, str) and name not in words:
            try:
                decoded[name] = json.loads(value)
            except ValueError:
                continue
    return decoded


def message_text(params):
    text = params.get("text", "")
    if not text:
        raise bad_request("message text is empty")
    if _BLANK.fullmatch(text):
        raise bad_request("text must be non-empty")
    return formatted(params, "text", "entities", MAX_TEXT, "message is too long")


def caption(params):
    too_long = "message caption is too long"
    return formatted(params, "caption", "caption_entities", MAX_CAPTION, too_long)


def formatted(params, text_key, entities_key, limit, too_long):
    """The text and the entities that Telegram keeps of it."""
    if params.get("parse_mode"):
        raise bad_request("can't parse entities: this fake takes entities, not parse_mode")
    text, entities = params.get(text_key, ""), params.get(entities_key, [])
    try:
        encoded = text.encode("utf-16-le")
    except UnicodeEncodeError:
        raise bad_request("strings must be encoded in UTF-8") from None
    for entity in entities:
        _check_entity(entity, encoded)
    if len(encoded) // 2 > limit:
        raise bad_request(too_long)
    return text, [entity for entity in entities if entity["length"]][:MAX_ENTITIES]


def _check_entity(entity, encoded):
    if not ENTITY_TYPES.fullmatch(entity.get("type", "")):
        raise bad_request("can't parse MessageEntity: Unsupported type specified")
    needed = {"text_link": "url", "text_mention": "user", "custom_emoji": "custom_emoji_id"}
    for name in ("offset", "length", needed.get(entity["type"], "type")):
        if name not in entity:
            raise bad_request(f"can't parse MessageEntity: Can't find field \"{name}\"")
    if entity["type"] == "text_link":
        _check_url(entity["url"], "entity URL")
    _check_span(entity["offset"], entity["offset"] + entity["length"], encoded)


def _check_span(start, end, encoded):
    if not 0 <= start <= end:
        raise bad_request(f"receive an entity with incorrect offset {start}")
    if start > len(encoded) // 2:
        raise bad_request(f"entity begins after the end of the text at UTF-16 offset {start}")
    entity = f"entity beginning at UTF-16 offset {start}"
    if end > len(encoded) // 2:
        raise bad_request(f"{entity} ends after the end of the text at UTF-16 offset {end}")
    for edge, subject in ((start, "entity begins"), (end, f"{entity} ends")):
        if 0xDC00 <= int.from_bytes(encoded[2 * edge : 2 * edge + 2], "little") <= 0xDFFF:
            byte = len(encoded[: 2 * edge + 2].decode("utf-16-le").encode())
            raise bad_request(f"{subject} in a middle of a UTF-16 symbol at byte offset {byte}")


def _check_url(url, subject):
    if cause := _url_fault(url):
        raise bad_request(f"{subject} '{url}' is invalid: {cause}")


def _url_fault(url):
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        host, _port = parts.hostname, parts.port
    except ValueError:
        return "Wrong port number specified in the URL"
    if parts.scheme not in {"http", "https", "tg", "ton", "tonsite"}:
        return "Unsupported URL protocol"
    if not host:
        return "URL host is empty"
    if re.search(r'[\x00-\x20"<>\\^`{|}]', host):
        return "Disallowed character in URL host"
    if parts.scheme.startswith("http") and "." not in host and ":" not in host:
        return "Wrong HTTP URL"
    return None


def photo_size(content):
    """Its width and height. Only a PNG is measured; a JPEG or WebP is taken at its signature."""
    if len(content) > MAX_PHOTO_BYTES:
        raise bad_request(
            f"file of size {len(content)} bytes is too big for a photo; "
            f"the maximum size is {MAX_PHOTO_BYTES} bytes"
        )
    if content.startswith(b"\xff\xd8\xff") or content[8:12] == b"WEBP":
        return {"width": 1280, "height": 853}
    if not content.startswith(b"\x89PNG\r\n\x1a\n") or content[12:16] != b"IHDR":
        raise bad_request("IMAGE_PROCESS_FAILED")
    width, height = sides = struct.unpack(">II", content[16:24])
    if width + height > MAX_PHOTO_SIDES or max(sides) > MAX_PHOTO_RATIO * min(sides):
        raise bad_request("PHOTO_INVALID_DIMENSIONS")
    return {"width": width, "height": height}


def inline_keyboard(params):
    """The rows of buttons under a message."""
    markup = params.get("reply_markup", {})
    if not isinstance(markup, dict):
        raise bad_request("can't parse reply keyboard markup JSON object")
    rows = [row for row in markup.get("inline_keyboard", []) if row]
    for button in (button for row in rows for button in row):
        if "text" not in button:
            raise bad_request("can't parse inline keyboard button: Can't find field \"text\"")
        if not any(value for name, value in button.items() if name not in {"text", "style"}):
            raise bad_request(
                "can't parse inline keyboard button: "
                "Text buttons are unallowed in the inline keyboard"
            )
        if len(button.get("callback_data", "").encode()) > MAX_CALLBACK_BYTES:
            raise bad_request("BUTTON_DATA_INVALID")
        if "url" in button:
            _check_url(button["url"], "inline keyboard button URL")
    if sum(map(len, rows)) > 100:
        raise bad_request("reply markup is too long")
    return rows


def bot_commands(params):
    commands = params.get("commands", [])
    if len(commands) > 100:
        raise bad_request("BOT_COMMANDS_TOO_MUCH")
    for command in commands:
        if not re.fullmatch(r"/?[a-z0-9_]{1,32}", command.get("command", "")):
            raise bad_request("BOT_COMMAND_INVALID")
        if not command.get("description", "").strip():
            raise bad_request("command description must be non-empty")
        if len(command["description"]) > 256:
            raise bad_request("command description length must not exceed 256")
    return commands


class FloodLimits:
    """The published rates. Telegram does not say how long a "short burst" is; here it is five."""

    CHAT_BURST = 5
    GROUP_PER_MINUTE = 20
    OVERALL_PER_SECOND = 30

    def __init__(self, clock):
        self._clock = clock
        self._chat_paid_until = defaultdict(float)
        self._all_paid_until = 0.0
        self._group_sends = defaultdict(lambda: deque(maxlen=self.GROUP_PER_MINUTE))

    def admit(self, chat_id):
        now = self._clock.now().timestamp()
        chat = max(self._chat_paid_until[chat_id], now) + 1
        overall = max(self._all_paid_until, now) + 1 / self.OVERALL_PER_SECOND
        free_at = max(chat - self.CHAT_BURST, overall - 1)
        if chat_id < 0 and len(self._group_sends[chat_id]) == self.GROUP_PER_MINUTE:
            free_at = max(free_at, self._group_sends[chat_id][0] + 60)
        if (wait := round(free_at - now, 3)) > 0:
            raise too_many_requests(math.ceil(wait))
        self._chat_paid_until[chat_id], self._all_paid_until = chat, overall
        if chat_id < 0:
            self._group_sends[chat_id].append(now)
