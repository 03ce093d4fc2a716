"""Finds the token, key or address in what a person pasted, which often holds more than that."""

import re
from urllib.parse import urlsplit

from wakeful.agent.llm.settings import PREDEFINED
from wakeful.core.errors import UserError

OLLAMA_PORT = 11434

_BOT_TOKEN = re.compile(r"(\d{5,20}) ?: ?([\w-]{20,})", re.ASCII)
_AROUND_A_KEY = re.compile(r"[\s\"'`“”‘’„«»<>()]+|\b[A-Z_]+_(?:KEY|TOKEN) ?[=:]")
_ADDRESS = re.compile(
    r"https?://\S+|(?:localhost|\d+(?:\.\d+){3}|\[[\da-f:]+\]|[\w-]+\.(?:local|lan|internal)"
    r"|[\w.-]*(?=:\d{2,5}(?:/|$)))(?::\d+)?(?:/\S*)?",
    re.IGNORECASE,
)
_ENDPOINT = re.compile(r"/(?:api(?:/chat|/generate|/tags)?|chat/completions|models)$")
# DeepSeek's and Moonshot's keys are "sk-" and then letters and digits, so they tell nothing.
_KEY_FORMS = {
    "anthropic": r"sk-ant-",
    "openrouter": r"sk-or-",
    "openai": r"sk-(?!kimi-)(?:\w*-|.*T3BlbkFJ)",
    "gemini": r"AIza|AQ\.",
    "groq": r"gsk_",
    "xai": r"xai-",
}


def bot_token_in(pasted: str) -> str | None:
    """The token out of BotFather's message or an API address."""
    found = _BOT_TOKEN.search(_visible(pasted))
    return f"{found[1]}:{found[2]}" if found else None


def find_bot_token(pasted: str) -> str:
    """Text with no token's form is left for Telegram to judge."""
    return bot_token_in(pasted) or find_key(pasted)


def find_key(pasted: str) -> str:
    """The word that has the form of a key, or else the longest."""
    words = [word.strip(".,;") for word in _AROUND_A_KEY.split(_visible(pasted))]
    key = max(words, key=lambda word: (word.startswith("sk-") or bool(_by_form(word)), len(word)))
    if not key:
        raise UserError("There is no key in that. Copy it again.")
    return key


def provider_of_key(pasted: str) -> str | None:
    """By the variable that came with it, or by its form. None if it could be anyone's."""
    for provider, table in PREDEFINED.items():
        if table.api_key_env and table.api_key_env in pasted:
            return provider
    return _by_form(find_key(pasted))


def find_address(pasted: str) -> str | None:
    """The base URL of a model server, from such as `localhost:8080`. No port means Ollama's."""
    text = _visible(pasted).strip(" \"'`<>")
    if not text or not _ADDRESS.fullmatch(text):
        return None
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        has_port = url.port is not None or "://" in text
    except ValueError:
        raise UserError("That is no address. Write one such as localhost:8080.") from None
    if url.username:
        raise UserError("An address cannot hold a password. Set headers in agent.toml instead.")
    host = url.netloc if url.hostname else f"127.0.0.1{url.netloc}"
    path = _ENDPOINT.sub("", url.path.rstrip("/")) or "/v1"
    return f"{url.scheme}://{host}{'' if has_port else f':{OLLAMA_PORT}'}{path}"


def _by_form(key: str) -> str | None:
    return next((name for name, form in _KEY_FORMS.items() if re.match(form, key)), None)


def _visible(text: str) -> str:
    """Without the marks that a terminal or a chat program puts into copied text."""
    text = re.sub(r"\x1b\[20[01]~", "", text)
    return "".join(filter(str.isprintable, " ".join(text.split())))
