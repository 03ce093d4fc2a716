"""Writes the home folder that a test starts from."""

import tomlkit

OWNER, MEMBER, STRANGER = 1001, 1002, 6666
DATABASE_URLS = {}
"""The homes whose test runs on PostgreSQL."""


def write_home(path, *, model=None, telegram=None, api="openai", env=None, **settings):
    """Rome, two users, no web server and no BOOTSTRAP. Keywords are laid over that."""
    data = {
        "timezone": "Europe/Rome",
        "telegram": {"allowed_user_ids": [OWNER, MEMBER]},
        "web": {"enabled": False},
    }
    if path in DATABASE_URLS:
        data["database"] = {"url": DATABASE_URLS[path]}
    env = dict(env or {})
    if model:
        data |= tomlkit.parse(model.settings_toml(api)).unwrap()
    if telegram:
        data["telegram"]["api_url"] = telegram.url
        env = {"TELEGRAM_BOT_TOKEN": telegram.token} | env
    for key, value in settings.items():
        # `model` and `telegram` name the fakes, so their tables are `model_` and `telegram_`.
        key = key.removesuffix("_")
        data[key] = data.get(key, {}) | value if isinstance(value, dict) else value
    path.mkdir(parents=True, exist_ok=True)
    (path / "agent.toml").write_text(
        tomlkit.dumps({k: v for k, v in data.items() if v is not None})
    )
    (path / ".env").write_text("".join(f"{name}={value}\n" for name, value in env.items()))
    (path / "BOOTSTRAP.md").touch()
    return path
