"""Structured logs. Payloads, game state, tokens and pids are never handed to the logger."""

import logging
import re
import sys
import threading
import traceback
from types import TracebackType

import structlog
from structlog.typing import EventDict, Processor

from salas import Refusal
from shared.settings import Settings

# These quote packets, URLs or queries. What matters of their failures is logged where it is handled.
_SILENCED = (
    "aiormq",
    "aio_pika",
    # Each of these two sets its own level, unless it has one.
    "engineio.server",
    "socketio.server",
    "redis",
    "sqlalchemy",
    "aiohttp.access",
    "aiohttp.websocket",
)

_shows_messages = False


def show_messages() -> None:
    """For `salas dev`, whose logs only the game's author reads."""
    global _shows_messages
    _shows_messages = True


def describe(error: BaseException) -> dict[str, object]:
    """An exception's type and place. Its message may quote a secret, so only Salas's own words are kept."""
    message = str(error) if _shows_messages else _own_words(error)
    return {
        "error": type(error).__name__,
        **({"message": message} if message else {}),
        "stack": stack_of(error),
    }


def _own_words(error: BaseException) -> str:
    """The parts of its message that are written out in the game library's function which raised it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not frames:
        return error.message if isinstance(error, Refusal) else ""  # A game can only raise one.
    module = str(frames[-1].f_globals.get("__name__"))
    if not module.startswith("salas.") or module.startswith("salas.games."):
        return ""
    message = str(error)
    parts = [each for each in frames[-1].f_code.co_consts if type(each) is str and " " in each]
    pattern = "|".join(map(re.escape, sorted(parts, key=len, reverse=True)))
    pieces = re.split(f"({pattern})", message) if parts else []
    return "".join(each if n % 2 else "…" * bool(each) for n, each in enumerate(pieces)) if pieces[1:] else ""


def stack_of(error: BaseException) -> list[str]:
    return [f"{f.filename}:{f.lineno} in {f.name}" for f in traceback.extract_tb(error.__traceback__)]


def _stack_as_text(_logger: object, _method: str, entry: EventDict) -> EventDict:
    """The console renderer gives `stack` lines of its own, and takes it only as text."""
    return {**entry, "stack": "\n".join(entry["stack"])} if isinstance(entry.get("stack"), list) else entry


def _describe_exception(_logger: object, _method: str, entry: EventDict) -> EventDict:
    info: bool | tuple[type, BaseException, TracebackType] | None = entry.pop("exc_info", None)
    error = info[1] if isinstance(info, tuple) else sys.exception() if info else None
    return {**entry, **describe(error)} if error else entry


def configure(settings: Settings, service: str) -> None:
    def name_service(_logger: object, _method: str, entry: EventDict) -> EventDict:
        return {**entry, "service": service}

    steps: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        name_service,
        _describe_exception,
    ]
    if settings.log_format == "text":
        steps.append(_stack_as_text)
    render: Processor = (
        structlog.processors.JSONRenderer()
        if settings.log_format == "json"
        else structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), repr_native_str=True)
    )
    structlog.configure(
        processors=[*steps, render],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=steps))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in _SILENCED:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    # Python would print these itself, on several lines and with the exception's message.
    logging.captureWarnings(True)
    threading.excepthook = sys.unraisablehook = _log_uncaught


def _log_uncaught(uncaught: "threading.ExceptHookArgs | sys.UnraisableHookArgs") -> None:
    """A finalizer may run while a line is being written, and structlog's lock is not reentrant."""
    if isinstance(uncaught.exc_value, Exception):
        logging.getLogger(__name__).error("a thread or a finalizer has failed", exc_info=uncaught.exc_value)
