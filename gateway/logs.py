"""One log on stderr, for our lines and libraries' alike: readable in a terminal, else JSON."""

import logging
import sys
from types import TracebackType

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from wakeful.core.errors import UserError
from wakeful.core.secrets import Secrets
from wakeful.core.validation import suggest
from wakeful.gateway.cli.output import printable
from wakeful.gateway.config.config import Config

LEVEL_VARIABLE = "WAKEFUL_LOG_LEVEL"
_LEVELS = ("debug", "info", "warning", "error")
_Plain = int | float | None

log = structlog.get_logger()


class _Stderr(logging.Handler):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__()
        self._secrets = secrets

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self._secrets.mask(self.format(record)), file=sys.stderr, flush=True)
        except Exception:  # noqa: BLE001
            # A line is not worth a failure. Logging's own report would show it unmasked.
            return


def configure_logging(config: Config, default_level: str = "warning") -> None:
    name = config.env.get(LEVEL_VARIABLE, default_level).strip().lower()
    if name not in _LEVELS:
        raise UserError(f"{LEVEL_VARIABLE}: unknown level {name!r}. {suggest(name, _LEVELS)}")
    level = logging.getLevelNamesMapping()[name.upper()]
    handler = _Stderr(config.secrets)
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=_steps(config.secrets)))
    # Below warnings, libraries log URLs, queries and bodies, so only our own lines go lower.
    handler.addFilter(lambda record: record.name == "wakeful" or record.levelno >= logging.WARNING)
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.captureWarnings(True)
    ours = logging.getLogger("wakeful")
    ours.setLevel(level)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: ours,
        wrapper_class=structlog.make_filtering_bound_logger(level),
    )
    sys.excepthook = _log_crash


def silence_logging() -> None:
    """For a command whose own output says what went wrong, and whose settings may be broken."""
    logging.basicConfig(handlers=[logging.NullHandler()], force=True)
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())


def _steps(secrets: Secrets) -> list[Processor]:
    def clean(_logger: WrappedLogger, _level: str, event: EventDict) -> EventDict:
        """Masked here too, since JSON respells some characters that a secret may hold."""
        return {
            key: value if isinstance(value, _Plain) else printable(secrets.mask(str(value)))
            for key, value in event.items()
        }

    in_terminal = sys.stderr.isatty()
    return [
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if in_terminal else "iso", utc=not in_terminal),
        structlog.processors.format_exc_info,
        clean,
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if in_terminal
        else structlog.processors.JSONRenderer(),
    ]


def _log_crash(_kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
    log.error("crashed", exc_info=error)
