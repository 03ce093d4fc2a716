import pytest

from wakeful.core.errors import UserError
from wakeful.gateway.config.pasted import find_address, find_bot_token, find_key, provider_of_key

TOKEN = "424242:made-up-token-for-the_fake-telegram"
KEY = "sk-ant-made-up_key"
SURROUNDINGS = ["{}", "  {} \r\n", '"{}"', "“{}”", "`{}`", "<{}>", "\u200b{}\u200e", "It is {}."]


@pytest.mark.parametrize(
    "form",
    [
        *SURROUNDINGS,
        "Use this token to access the HTTP API: {} Keep your token secure",
        "Use this token to access the HTTP API:{}",
        "TELEGRAM_BOT_TOKEN='{}'",
        "https://api.telegram.org/bot{}/getMe",
        "\x1b[200~{}\x1b[201~",
    ],
)
def test_a_token_is_found_in_what_came_with_it(form):
    assert find_bot_token(form.format(TOKEN)) == TOKEN


@pytest.mark.parametrize("key", [KEY, "Made0Up1Key2With3No4Known5Form"])
@pytest.mark.parametrize(
    "form", [*SURROUNDINGS, "export MY_API_KEY={}", "Authorization: Bearer {}"]
)
def test_a_key_is_found_in_what_came_with_it(form, key):
    assert find_key(form.format(key)) == key


@pytest.mark.parametrize(
    ("pasted", "provider"),
    [
        (KEY, "anthropic"),
        ("sk-or-v1-made", "openrouter"),
        ("sk-proj-made", "openai"),
        ("'gsk_made'", "groq"),
        ("xai-made", "xai"),
        ("AQ.made", "gemini"),
        ("GEMINI_API_KEY=made", "gemini"),
        ("sk-0123456789abcdef0123456789abcdef", None),
        ("made", None),
    ],
)
def test_a_key_names_its_provider_only_if_it_can_be_no_other(pasted, provider):
    assert provider_of_key(pasted) == provider


@pytest.mark.parametrize(
    ("pasted", "address"),
    [
        ("localhost", "http://localhost:11434/v1"),
        (":8080", "http://127.0.0.1:8080/v1"),
        (" '192.168.1.5:1234/' ", "http://192.168.1.5:1234/v1"),
        ("[::1]:8080", "http://[::1]:8080/v1"),
        ("box:11434/api/chat", "http://box:11434/v1"),
        ("https://box.lan/llm/v1/chat/completions", "https://box.lan/llm/v1"),
        (KEY, None),
        (TOKEN, None),
        ("made.up", None),
    ],
)
def test_an_address_is_completed(pasted, address):
    assert find_address(pasted) == address


@pytest.mark.parametrize("pasted", ["localhost:99999", "http://me:secret@box/v1", "http://[box"])
def test_a_wrong_address_is_refused(pasted):
    with pytest.raises(UserError):
        find_address(pasted)
