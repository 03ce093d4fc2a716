"""`wakeful init`, whose questions the first start in a terminal asks too."""

import os
from collections.abc import Awaitable, Callable

from wakeful.agent.llm.models import Models
from wakeful.agent.llm.settings import DEFAULT_MODELS, find_provider, split_model_name
from wakeful.bot.invites import create_owner_link
from wakeful.bot.settings import TOKEN_VARIABLE
from wakeful.core.clock import Clock
from wakeful.core.errors import TransientError, UserError, WorkError
from wakeful.core.home import Home
from wakeful.core.time.zones import find_zone
from wakeful.core.validation import suggest
from wakeful.gateway.cli.output import say, warn
from wakeful.gateway.cli.reading import ask, is_interactive
from wakeful.gateway.config.config import Config
from wakeful.gateway.config.first_start import open_home
from wakeful.gateway.logs import configure_logging
from wakeful.gateway.store import open_store

_ASKED_STAMP = ".asked"
_KEY_STARTS = {"sk-ant-": "anthropic", "sk-or-": "openrouter", "sk-": "openai", "AIza": "gemini"}


async def init() -> None:
    """Outside a terminal it asks nothing, and only makes the home."""
    home = Home.find()
    say(f"Home: {home.path}")
    config = open_home(home)
    configure_logging(config)
    if is_interactive():
        await _Questions(config, again=True).ask_all()
    async with open_store(home) as store:
        token = config.env.get(TOKEN_VARIABLE, "").strip()
        if token and not store.context.people.allowed_ids:
            link = await create_owner_link(store.context, await _bot_name(config, token))
            say(f"With Wakeful running, open this link to become the bot's owner: {link}")
        if not await store.context.db.cluster.has_server():
            say("The home is ready. Start Wakeful with `wakeful serve`.")


async def offer_once(config: Config) -> None:
    """Ask for what is missing, unless that has been done before."""
    if not (config.home.path / _ASKED_STAMP).exists():
        await _Questions(config, again=False).ask_all()


class _Questions:
    """`again` also offers to replace a secret that is set."""

    def __init__(self, config: Config, *, again: bool) -> None:
        self._config = config
        self._again = again

    async def ask_all(self) -> None:
        config = self._config
        question = "Telegram bot token, from /newbot at https://t.me/BotFather"
        await self._ask_secret(question, TOKEN_VARIABLE, self._take_token)
        await self._ask_for_key()
        if config.settings.timezone is None:
            await self._insist("Your city or time zone (Enter skips): ", self._take_zone)
        (config.home.path / _ASKED_STAMP).touch()

    async def _ask_for_key(self) -> None:
        if model := self._models({}).default_name:
            if variable := self._key_variable(model):
                await self._ask_secret(f"API key for {model}", variable, self._take_key)
        else:
            question = "API key of Anthropic, OpenAI, OpenRouter or Gemini"
            await self._ask_secret(question, "", self._take_key)

    async def _ask_secret(
        self, question: str, variable: str, take: Callable[[str], Awaitable[None]]
    ) -> None:
        is_set = variable in self._config.env
        if not is_set or (self._again and not os.environ.get(variable)):
            enter = "keeps the one you have" if is_set else "skips"
            await self._insist(f"{question} (hidden; Enter {enter}): ", take, hidden=True)

    async def _insist(
        self, question: str, take: Callable[[str], Awaitable[None]], *, hidden: bool = False
    ) -> None:
        while answer := ask(question, hidden=hidden):
            if hidden:
                self._config.secrets.add([answer])
            try:
                await take(answer)
                return
            except (UserError, WorkError) as error:
                warn(self._config.secrets.mask(str(error)))

    async def _take_token(self, token: str) -> None:
        try:
            say(f"The bot is @{await _bot_name(self._config, token)}.")
        except TransientError as error:
            self._unchecked(error)
        self._config.set_secret(TOKEN_VARIABLE, token)

    async def _take_key(self, key: str) -> None:
        model = self._config.settings.model.name or DEFAULT_MODELS[_provider_of(key)]
        variable = self._key_variable(model) or ""
        models = self._models({variable: key})
        try:
            say(f"{await models.verify(model)} answers.")
        except TransientError as error:
            self._unchecked(error)
        finally:
            await models.close()
        self._config.set_secret(variable, key)
        if self._models({}).default_name != model:
            self._config.set_value("model.name", model)

    async def _take_zone(self, place: str) -> None:
        zone = find_zone(place)
        self._config.set_value("timezone", zone.key)
        say(f"Your time zone is {zone.key}, where it is {Clock().now().astimezone(zone):%H:%M}.")

    def _unchecked(self, error: TransientError) -> None:
        cause = self._config.secrets.mask(str(error))
        warn(f"{cause}\nIt is saved unchecked. `wakeful doctor` can check it later.")

    def _key_variable(self, model: str) -> str | None:
        return find_provider(
            split_model_name(model)[0], self._config.settings.providers
        ).api_key_env

    def _models(self, keys: dict[str, str]) -> Models:
        settings, env = self._config.settings, self._config.env | keys
        return Models(lambda: settings.model, lambda: settings.providers, lambda: env, Clock())


async def _bot_name(config: Config, token: str) -> str:
    from wakeful.bot.api import bot_username

    return await bot_username(config.settings.telegram.api_url, token, config.env)


def _provider_of(key: str) -> str:
    """A key is never tried on a provider that it may not belong to."""
    for start, provider in _KEY_STARTS.items():
        if key.startswith(start):
            return provider
    provider = (ask(f"Whose key is it ({', '.join(DEFAULT_MODELS)})? ") or "").lower()
    if provider not in DEFAULT_MODELS:
        raise UserError(
            f"That provider needs setting up in agent.toml. {suggest(provider, DEFAULT_MODELS)}"
        )
    return provider
