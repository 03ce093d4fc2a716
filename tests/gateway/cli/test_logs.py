import json
import logging
import sys

import pytest
import structlog

from tests.support.homes import write_home
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.gateway.config.config import Config
from wakeful.gateway.logs import configure_logging

SECRET = 'sé"cret-0123456789'
log = structlog.get_logger()


def start_logging(home, level="debug"):
    env = {"OPENAI_API_KEY": f"'{SECRET}'", "WAKEFUL_LOG_LEVEL": level}
    configure_logging(Config(Home(write_home(home, env=env))))


@pytest.mark.parametrize("in_terminal", [False, True])
def test_a_secret_is_masked_wherever_it_is(home, capsys, monkeypatch, in_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: in_terminal)
    start_logging(home)
    error = ValueError(SECRET)

    log.info(SECRET)
    log.info("nested", value={"deep": [SECRET]}, error=error)
    log.error("failed", exc_info=error)
    logging.getLogger("library").warning("sent %s", SECRET, exc_info=error)
    sys.excepthook(ValueError, error, None)

    out, err = capsys.readouterr()
    assert out == ""
    assert "0123456789" not in err
    assert err.count("[secret]") == 7
    assert err.startswith("{") != in_terminal


def test_libraries_log_only_warnings_even_when_debugging(home, capsys, monkeypatch):
    start_logging(home)
    monkeypatch.setattr(logging.getLogger("openai"), "level", logging.DEBUG)

    for name in ("httpx", "httpx2", "httpcore.http11", "aiosqlite", "openai", "telegram.Bot"):
        logging.getLogger(name).info("POST https://example.org/private")
    log.debug("ours", job="pills")

    line = json.loads(capsys.readouterr().err)
    assert (line["event"], line["level"], line["job"]) == ("ours", "debug", "pills")


def test_an_unknown_level_is_refused(home):
    with pytest.raises(UserError, match="Did you mean 'warning'"):
        start_logging(home, "WARN")


def test_a_full_disk_loses_the_line_and_nothing_else(home, capsys, monkeypatch):
    def no_space(_text):
        raise OSError("No space left on device")

    start_logging(home)
    with monkeypatch.context() as full:
        full.setattr(sys.stderr, "write", no_space)
        log.error("lost")
    log.error("kept")

    assert json.loads(capsys.readouterr().err)["event"] == "kept"
