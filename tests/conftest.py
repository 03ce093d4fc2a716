import asyncio
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.app import App
from tests.support.homes import DATABASE_URLS, write_home
from tests.support.models import FakeModel
from tests.support.postgres import PostgresServer, find_programs
from tests.support.process import Wakeful
from tests.support.telegram import FakeTelegram
from wakeful.core.home import Home
from wakeful.core.http.addresses import system_resolver
from wakeful.gateway.store import open_store


def pytest_addoption(parser):
    parser.addoption(
        "--postgres",
        action="store_true",
        help="run the tests that use a database, and only those, on PostgreSQL",
    )


def pytest_generate_tests(metafunc):
    on_both = metafunc.definition.get_closest_marker("both_databases")
    if on_both and "database_url" in metafunc.fixturenames:
        metafunc.parametrize("database_url", ["sqlite", "postgres"], indirect=True)


def pytest_collection_modifyitems(config, items):
    if config.getoption("postgres"):
        config.hook.pytest_deselected(items=[one for one in items if not _is_on_postgres(one)])
        items[:] = filter(_is_on_postgres, items)


def _is_on_postgres(test):
    if "database_url" not in test.fixturenames or test.get_closest_marker("sqlite_only"):
        return False
    usual = "postgres" if test.config.getoption("postgres") else "sqlite"
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    return parameters.get("database_url", usual) == "postgres"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI everything is installed, so a skip there is a fault."""
    report = yield
    if report.skipped and os.environ.get("FORBID_SKIPS"):
        report.outcome, report.longrepr = "failed", f"{item.nodeid} was skipped: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _own_environment(request, monkeypatch):
    """The developer's keys, tokens and home must never reach a test."""
    if not request.node.get_closest_marker("live"):
        for name in list(os.environ):
            if name.startswith(("WAKEFUL_", "TELEGRAM_")) or name.endswith("_API_KEY"):
                monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _no_outside_hosts(request, monkeypatch):
    """A watch is tried as it is saved, which must not take a test beyond this machine."""

    async def only_localhost(host, port):
        return await system_resolver(host, port) if host == "localhost" else []

    if not request.node.get_closest_marker("live"):
        monkeypatch.setattr("wakeful.core.http.client.system_resolver", only_localhost)
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)


def _migrate(home):
    async def open_once():
        async with open_store(Home(home)):
            pass

    _apart(open_once())


def _apart(work):
    """Run it in a loop of its own, whether or not one is running here."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


@pytest.fixture(scope="session")
def postgres():
    if find_programs() is None:
        pytest.skip("PostgreSQL is not installed")
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="session")
def _empty_sqlite(tmp_path_factory):
    home = write_home(tmp_path_factory.mktemp("empty"))
    _migrate(home)
    return home / "wakeful.db"


@pytest.fixture(scope="session")
def _empty_postgres(postgres, tmp_path_factory):
    url = _apart(postgres.new_database())
    _migrate(write_home(tmp_path_factory.mktemp("empty"), database={"url": url}))
    return url.rpartition("/")[2]


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def database_url(request, home):
    """A migrated, empty database, which `write_home` names in this home from now on."""
    if _is_on_postgres(request.node):
        like = request.getfixturevalue("_empty_postgres")
        server = request.getfixturevalue("postgres")
        DATABASE_URLS[home] = _apart(server.new_database(like))
        yield DATABASE_URLS[home]
        _apart(server.drop_database(DATABASE_URLS.pop(home)))
    else:
        shutil.copy(request.getfixturevalue("_empty_sqlite"), home)
        yield "sqlite://wakeful.db"


@pytest.fixture
async def model():
    async with FakeModel() as fake:
        yield fake


@pytest.fixture
async def telegram():
    async with FakeTelegram() as fake:
        yield fake


@pytest.fixture
def settings():
    """Override this to start `app` with other keywords for `write_home`."""
    return {}


@pytest.fixture
async def app(home, database_url, model, settings):
    app = await App(home, database_url, **{"model": model} | settings).open()
    yield app
    await app.close()


@pytest.fixture
async def wakeful(home, database_url, model, telegram):
    """The real command, set up against both fakes and not yet started."""
    command = Wakeful(write_home(home, model=model, telegram=telegram))
    yield command
    await command.kill()
