"""`wakeful init`, whose questions the first start in a terminal asks too."""

import os
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from itertools import count
from urllib.parse import urlsplit

from wakeful.agent.llm.local import list_local_models
from wakeful.agent.llm.settings import (
    DEFAULT_MODELS,
    ProviderSettings,
    find_provider,
    split_model_name,
)
from wakeful.bot.invites import create_owner_link
from wakeful.bot.settings import TOKEN_VARIABLE
from wakeful.core.clock import Clock
from wakeful.core.errors import TransientError, UserError, WorkError
from wakeful.core.home import Home
from wakeful.core.time.places import find_zone
from wakeful.core.time.zones import describe_zone
from wakeful.core.validation import suggest
from wakeful.gateway.cli.output import say, warn
from wakeful.gateway.cli.reading import ask, is_interactive
from wakeful.gateway.config import pasted
from wakeful.gateway.config.config import Config
from wakeful.gateway.config.first_start import open_home
from wakeful.gateway.logs import configure_logging
from wakeful.gateway.ops.model_checks import models_in_use, open_models, prove_model
from wakeful.gateway.store import open_store

_ASKED_STAMP = ".asked"
_MODEL_QUESTION = (
    "For a model on your own machine, type ollama or its server's address. Or paste an API key of\n"
    "Anthropic, OpenAI, DeepSeek, Mistral, Groq, xAI, Moonshot, OpenRouter or Gemini"
)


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
        self._tried: set[str] = set()
        """The models that were put to the proof."""

    async def ask_all(self) -> None:
        config = self._config
        question = "Telegram bot token, from /newbot at https://t.me/BotFather"
        await self._ask_secret(question, TOKEN_VARIABLE, self._take_token)
        await self._ask_for_model()
        if config.settings.timezone is None:
            await self._insist("Your city or time zone (Enter skips): ", self._take_zone)
        (config.home.path / _ASKED_STAMP).touch()

    async def _ask_for_model(self) -> None:
        model = await self._default_model()
        if model is None:
            await self._ask_secret(_MODEL_QUESTION, "", self._take_model)
        elif variable := self._key_variable(model):
            await self._ask_secret(f"API key for {model}", variable, self._take_model)
        elif self._again and not await self._prove_saved(model):
            await self._ask_secret(_MODEL_QUESTION, "", self._take_model)
        if self._again or self._tried:
            async with open_models(self._config) as models:
                names = models_in_use(self._config, models)
            for name in names:
                if name not in self._tried:
                    await self._prove_saved(name)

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
            try:
                await take(answer)
                return
            except (UserError, WorkError) as error:
                warn(self._config.secrets.mask(str(error)))

    async def _take_token(self, answer: str) -> None:
        token = pasted.find_bot_token(answer)
        self._config.secrets.add([token])
        try:
            say(f"The bot is @{await _bot_name(self._config, token)}.")
        except TransientError as error:
            self._unchecked(error)
        self._config.set_secret(TOKEN_VARIABLE, token)

    async def _take_model(self, answer: str) -> None:
        if answer.strip("\"'`").lower() == "ollama":
            ollama = find_provider("ollama", self._config.settings.providers)
            await self._take_server("ollama", ollama.base_url or "")
        elif address := pasted.find_address(answer):
            await self._take_server(self._provider_at(address), address)
        else:
            await self._take_key(answer)

    async def _take_key(self, answer: str) -> None:
        key = pasted.find_key(answer)
        self._config.secrets.add([key])
        model = self._model_for_key(pasted.provider_of_key(answer))
        variable = self._key_variable(model) or ""
        await self._prove_new(model, keys={variable: key})
        self._config.set_secret(variable, key)
        if await self._default_model() != model:
            self._config.set_value("model.name", model)

    def _model_for_key(self, provider: str | None) -> str:
        """A key is never tried on a provider that it may not belong to."""
        settings = self._config.settings
        chosen = settings.model.name
        if chosen and self._key_variable(chosen):
            its_provider = split_model_name(chosen)[0]
            # A server of one's own may take a key of any form.
            if provider in (None, its_provider) or its_provider in settings.providers:
                return chosen
        return DEFAULT_MODELS[provider or _ask_whose_key()]

    async def _take_server(self, provider: str, address: str) -> None:
        table = self._config.settings.providers.get(provider)
        key = self._config.env.get(table.api_key_env or "") if table else None
        names = await list_local_models(address, key)
        if not names:
            raise UserError(f"{address} has no models. Add one first, as with `ollama pull NAME`.")
        say(f"The models at {address}:")
        for number, name in enumerate(names, 1):
            say(f"  {number}. {name}")
        take = partial(self._take_local_model, provider, address, names)
        if len(names) == 1:
            await take("1")
        else:
            await self._insist("Which one? Its number or name (Enter skips): ", take)

    async def _take_local_model(
        self, provider: str, address: str, names: list[str], answer: str
    ) -> None:
        model = f"{provider}/{_choose(names, answer)}"
        is_new = self._address_of(provider) != address
        table = {provider: ProviderSettings(base_url=address)} if is_new else {}
        say(f"Trying {model}. It may take a minute to load.")
        await self._prove_new(model, providers=table)
        if is_new:
            self._config.set_value(f"providers.{provider}.base_url", address)
        self._config.set_value("model.name", model)

    def _provider_at(self, address: str) -> str:
        """The provider that has this address, or else a name that is free."""
        tables = self._config.settings.providers
        for name in (*tables, "ollama"):
            if self._address_of(name) == address:
                return name
        if urlsplit(address).port == pasted.OLLAMA_PORT and "ollama" not in tables:
            return "ollama"
        names = (f"local{number}" if number > 1 else "local" for number in count(1))
        return next(name for name in names if name not in tables)

    def _address_of(self, provider: str) -> str | None:
        try:
            return find_provider(provider, self._config.settings.providers).base_url
        except UserError:
            return None

    async def _prove_new(
        self,
        model: str,
        *,
        keys: Mapping[str, str] | None = None,
        providers: Mapping[str, ProviderSettings] | None = None,
    ) -> None:
        """Try what is about to be saved. A refusal is raised, and an outage is only told."""
        async with open_models(self._config, keys=keys, providers=providers) as models:
            try:
                say(await prove_model(models, model))
            except TransientError as error:
                self._unchecked(error)
        self._tried.add(model)

    async def _prove_saved(self, model: str) -> bool:
        self._tried.add(model)
        async with open_models(self._config) as models:
            try:
                say(await prove_model(models, model))
            except WorkError as error:
                warn(self._config.secrets.mask(f"{model} does not work. {error}"))
                return False
        return True

    async def _take_zone(self, place: str) -> None:
        zone = await find_zone(place)
        self._config.set_value("timezone", zone.key)
        now = Clock().now().astimezone(zone)
        say(f"Your time zone is {describe_zone(zone)}, where it is {now:%H:%M}.")

    def _unchecked(self, error: TransientError) -> None:
        cause = self._config.secrets.mask(str(error))
        warn(f"{cause}\nIt is saved unchecked. `wakeful doctor` can check it later.")

    def _key_variable(self, model: str) -> str | None:
        return find_provider(
            split_model_name(model)[0], self._config.settings.providers
        ).api_key_env

    async def _default_model(self) -> str | None:
        async with open_models(self._config) as models:
            return models.default_name


async def _bot_name(config: Config, token: str) -> str:
    from wakeful.bot.api import bot_username

    return await bot_username(config.settings.telegram.api_url, token, config.env)


def _ask_whose_key() -> str:
    provider = (ask(f"Whose key is it ({', '.join(DEFAULT_MODELS)})? ") or "").lower()
    if provider not in DEFAULT_MODELS:
        raise UserError(
            f"That provider needs setting up in agent.toml. {suggest(provider, DEFAULT_MODELS)}"
        )
    return provider


def _choose(names: list[str], answer: str) -> str:
    for number, name in enumerate(names, 1):
        if answer.lower() in (str(number), name.lower(), name.lower().removesuffix(":latest")):
            return name
    raise UserError(f"That is not in the list. {suggest(answer, names)}")
