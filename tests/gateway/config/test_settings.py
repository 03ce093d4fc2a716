import re
import stat
import tomllib
from pathlib import Path
from typing import get_args, get_origin

import pytest
import tzlocal
from pydantic import BaseModel

from tests.support.faults import sql
from tests.support.homes import OWNER
from tests.support.waiting import until
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.gateway.config.config import Config
from wakeful.gateway.config.first_start import ensure_web_token, open_home
from wakeful.gateway.config.settings import Settings

EXAMPLE = (Path(__file__).parents[3] / "agent.toml.example").read_text()


def load(home, toml="", env=""):
    (home / "agent.toml").write_bytes(toml if isinstance(toml, bytes) else toml.encode())
    (home / ".env").write_bytes(env.encode())
    return Config(Home(home))


def uncommented(text):
    return re.sub(r"(?m)^#(?=\S)", "", text)


def unmentioned(shape, tables, where=""):
    """The keys of a settings model that none of these TOML tables has."""
    for name, field in shape.model_fields.items():
        kind, given = field.annotation, [table[name] for table in tables if name in table]
        if get_origin(kind) is dict:
            kind, given = get_args(kind)[1], [one for table in given for one in table.values()]
        if not given:
            yield where + name
        elif isinstance(kind, type) and issubclass(kind, BaseModel):
            yield from unmentioned(kind, given, f"{where}{name}.")


def test_the_example_has_every_key_with_a_valid_value(home):
    assert list(unmentioned(Settings, [tomllib.loads(uncommented(EXAMPLE))])) == []
    assert load(home, uncommented(EXAMPLE)).settings.timezone == "Europe/Rome"


def test_the_example_shows_the_real_defaults(home):
    defaults = re.sub(r"(?m)^# For example.*\n(#\S.*\n)+", "", EXAMPLE)

    assert load(home, uncommented(defaults)).settings.model_dump() == Settings().model_dump()


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        (
            "[scheduler]\nmax_retrys = 1",
            "scheduler: unknown key 'max_retrys'. Did you mean 'max_retries'",
        ),
        ("[hartbeat]", "Did you mean 'heartbeat'"),
        ("[web]\ntimezone = 'UTC'", "'timezone' under [web]. It belongs at the top of the file"),
        ("port = 1", "It belongs under [web]"),
        ("[web]\nport = '80'", "web.port: Input should be a valid integer"),
        ("[telegram]\nallowed_user_ids = 5", "allowed_user_ids: Input should be a list"),
        ("model = 'openai/x'", "model: Input should be a table"),
        ("timezone = 'Europe/Roma'", "Did you mean 'Europe/Rome'"),
        ("[model]\nname = 'antropic/x'", "Did you mean 'anthropic'"),
        ("[database]\nurl = 'postgres://u:p@[host/x'", "url"),
        ("\ntimezone = Europe/Rome", "line 2"),
        ("a = " + "[" * 5000, "nest"),
        ("timezone = 'UTC'".encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(home, toml, cause):
    with pytest.raises(UserError, match=r"agent\.toml") as refusal:
        load(home, toml)

    assert cause in str(refusal.value)


def test_files_may_be_saved_as_windows_saves_them(home):
    config = load(home, "\ufefftimezone = 'Asia/Tokyo'\r\n", '\ufeffA=1\r\nexport B = "$x" # c\r\n')

    assert (config.settings.timezone, config.env["A"], config.env["B"]) == ("Asia/Tokyo", "1", "$x")


@pytest.mark.parametrize("line", ["123:secret", "TOKEN: secret", "TOKEN='secret", "123:secret=="])
def test_a_bad_env_line_is_named_and_not_repeated(home, line):
    with pytest.raises(UserError, match="line 3: write it as NAME=value") as refusal:
        load(home, env=f"A=1\n\n{line}\n")

    assert "secret" not in str(refusal.value).removeprefix(str(home))


def test_the_environment_wins_and_both_secrets_are_masked(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-shell")
    monkeypatch.setenv("WAKEFUL_TELEGRAM_ALLOWED_USER_IDS", "7, 8")
    toml = "telegram.allowed_user_ids = [1]\ndatabase.url = 'postgres://u:the-password@db/x'"

    config = load(home, toml, "OPENAI_API_KEY=from-the-file")

    assert config.env["OPENAI_API_KEY"] == "from-the-shell"
    assert config.settings.telegram.allowed_user_ids == (7, 8)
    assert set(config.secrets.mask("from-the-shell from-the-file the-password").split()) == {
        "[secret]"
    }


def test_the_home_is_the_first_of_four_places(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    assert Home.find().path == tmp_path / "me/.wakeful"
    (tmp_path / "agent.toml").touch()
    assert Home.find().path == tmp_path
    monkeypatch.setenv("WAKEFUL_HOME", "named")
    assert Home.find().path == tmp_path / "named"
    assert Home.find("~/given").path == tmp_path / "me/given"


@pytest.mark.parametrize("folder", ["home", "new/home"])
def test_the_first_start_makes_a_private_home_with_the_example(home, tmp_path, monkeypatch, folder):
    monkeypatch.setattr(tzlocal, "get_localzone_name", lambda: "Asia/Tokyo")
    path = tmp_path / folder

    ensure_web_token(open_home(Home(path)))

    with_zone = EXAMPLE.replace('#timezone = "Europe/Rome"', 'timezone = "Asia/Tokyo"')
    assert (path / "agent.toml").read_text() == with_zone
    assert [stat.S_IMODE(one.stat().st_mode) for one in (path, path / ".env")] == [0o700, 0o600]


def test_a_host_in_utc_sets_no_zone_and_a_deleted_file_stays_deleted(home, monkeypatch):
    monkeypatch.setattr(tzlocal, "get_localzone_name", lambda: "Etc/UTC")
    open_home(Home(home))
    (home / "BOOT.md").unlink()

    assert open_home(Home(home)).settings.timezone is None
    assert not (home / "BOOT.md").exists()


def test_setting_a_value_keeps_the_rest_of_the_file(home):
    config = load(home, EXAMPLE, "# mine\nA='two\nlines'\nTOKEN=old\nB=2")

    config.set_value("telegram.allowed_user_ids", [5])
    config.set_secret("TOKEN", "it's \\n #new")

    expected = EXAMPLE.replace("#allowed_user_ids = []", "allowed_user_ids = [5]")
    assert (home / "agent.toml").read_text() == expected
    assert [config.env[name] for name in ("A", "B", "TOKEN")] == [
        "two\nlines",
        "2",
        "it's \\n #new",
    ]
    assert "old" not in (home / ".env").read_text()


async def test_a_save_by_delete_and_rename_applies_and_the_gap_does_not(app, home):
    file, config = home / "agent.toml", app.runtime.store.config
    (home / "draft").write_text(file.read_text().replace("Europe/Rome", "Asia/Tokyo"))
    await app.serve()

    file.unlink()
    for _ in range(6):
        app.clock.advance(0.5)
        await sql(app.db, "SELECT 1")
    assert app.people.owner.id == OWNER
    (home / "draft").rename(file)

    await until(lambda: app.clock.advance(0.5) or config.settings.timezone == "Asia/Tokyo")
    assert app.people.owner.zone.key == "Asia/Tokyo"


async def test_a_bad_edit_keeps_the_last_good_settings_and_is_told_once(app, home):
    file = home / "agent.toml"
    good = file.read_text()

    for text in ("timezone = 'Mars'", "timezone = 'Mars' # again"):
        file.write_text(text)
        await app.runtime.reloader.apply()
    await app.settle()

    (notice,) = app.texts()
    assert "last good settings" in notice
    assert "Mars" in notice
    assert app.people.owner.zone.key == "Europe/Rome"
    file.write_text(good.replace("enabled = false", "enabled = true"))
    await app.runtime.reloader.apply()
    await app.settle()
    assert "next start" in app.texts()[1]
