"""Furnishes a home the first time that it is used. It never overwrites a file."""

import secrets
from contextlib import suppress
from importlib.resources import files

from wakeful.core.errors import UserError
from wakeful.core.files import write_text
from wakeful.core.home import Home
from wakeful.core.time.zones import zone_named
from wakeful.gateway.config.config import Config
from wakeful.web.settings import TOKEN_VARIABLE

_STAMP = ".furnished"


def open_home(home: Home) -> Config:
    if home.path.is_dir() and not any(home.path.iterdir()):
        with suppress(PermissionError):  # A mounted volume may be another account's.
            home.path.chmod(0o700)
    home.create()
    config = Config(home)
    if not (home.path / _STAMP).exists():
        try:
            _furnish(config)
        except OSError as error:
            raise UserError(f"The home {home.path} cannot be written: {error.strerror}.") from None
    return config


def ensure_web_token(config: Config) -> None:
    if config.settings.web.enabled and TOKEN_VARIABLE not in config.env:
        config.set_secret(TOKEN_VARIABLE, secrets.token_urlsafe(32))


def _furnish(config: Config) -> None:
    home = config.home
    if not home.settings_file.exists():
        example = files("wakeful.gateway").joinpath("agent.toml.example")
        write_text(home.settings_file, example.read_text(encoding="utf-8"))
    if config.settings.timezone is None and (zone := _host_zone()):
        config.set_value("timezone", zone)
    for template in files("wakeful.lifecycle").joinpath("templates").iterdir():
        if not (home.path / template.name).exists():
            write_text(home.path / template.name, template.read_text(encoding="utf-8"))
    (home.path / _STAMP).touch()


def _host_zone() -> str | None:
    """A host in UTC says nothing about where its owner lives."""
    from tzlocal import get_localzone_name

    try:
        name = zone_named(get_localzone_name() or "UTC").key
    except (LookupError, ValueError):
        return None
    is_utc = name.removeprefix("Etc/") in ("UTC", "UCT", "GMT", "Universal", "Zulu")
    return None if is_utc else name
