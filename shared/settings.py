"""Every setting. Each is an environment variable, `SALAS_` and its name in capitals, and a flag."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    DirectoryPath,
    Field,
    IPvAnyNetwork,
    PositiveInt,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from salas.engine.config import Feature
from shared.errors import StartupError
from shared.timing import STALE_SECONDS

T = TypeVar("T")

MIN_SECRET_LENGTH = 16
NO_AUDIENCE = "none"


def _split(value: object) -> object:
    if isinstance(value, str | int):
        return [part.strip() for part in str(value).split(",") if part.strip()]
    return value


def _fold(value: object) -> object:
    return value.strip().lower().replace("-", "_") if isinstance(value, str) else value


def canonical_origin(text: str) -> str:
    """As a browser writes it. Native clients name a WebSocket's scheme, and some name the default port."""
    origin = re.sub(r"^ws(s?):", r"http\1:", text.strip().lower().rstrip("/"))
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def _origin(text: str) -> str:
    origin = canonical_origin(text)
    if not re.fullmatch(r"\*|null|[a-z][\w+.-]*://[^/*\s]+", origin):
        raise ValueError("an origin is a scheme and a host, such as https://play.example, or *")
    return origin


def _secret(text: str) -> str:
    if len(text) < MIN_SECRET_LENGTH:
        raise ValueError(
            f"it could be guessed: use {MIN_SECRET_LENGTH} characters or more, as from `openssl rand -hex 16`"
        )
    return text


def _audience(names: tuple[str, ...]) -> tuple[str, ...]:
    if NO_AUDIENCE not in (name.lower() for name in names):
        return names
    if len(names) > 1:
        raise ValueError(f"`{NO_AUDIENCE}` cannot be one of a list")
    return (NO_AUDIENCE,)


def _header_value(text: str) -> str:
    if not re.fullmatch(r"[ -~]+", text):
        raise ValueError("use only ASCII letters, digits and punctuation")
    return text


def _database_url(url: str) -> str:
    """libpq reads all that follows the scheme."""
    scheme, separator, rest = url.partition("://")
    if not separator or scheme.lower() not in ("postgresql", "postgres"):
        raise ValueError("expected a URL such as postgresql://user:password@host/database")
    return f"{scheme.lower()}://{rest}"


def _url_of(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        # The parser's own messages can quote a piece of the password.
        try:
            parts = urlsplit(url.strip())
            valid = parts.scheme in schemes and bool(parts.hostname or parts.scheme == "unix")
            valid = valid and ("," in parts.netloc or parts.port != 0)
        except ValueError:
            valid = False
        if not valid:
            raise ValueError(
                f"expected a URL such as {schemes[0]}://host:port (schemes: {', '.join(schemes)})"
            )
        return parts.scheme + url.strip()[len(parts.scheme) :]

    return AfterValidator(check)


Many = Annotated[tuple[T, ...], NoDecode, BeforeValidator(_split)]
Word = Annotated[T, BeforeValidator(_fold)]
Amount = Annotated[float, Field(gt=0, le=1e9, allow_inf_nan=False)]
Port = Annotated[int, Field(ge=1, le=65535)]
Origin = Annotated[str, AfterValidator(_origin)]
Secret = Annotated[str, AfterValidator(_secret)]
RedisUrl = Annotated[
    str,
    _url_of(
        "redis", "rediss", "unix", "redis+sentinel", "rediss+sentinel", "redis+cluster", "rediss+cluster"
    ),
]
AmqpUrl = Annotated[str, _url_of("amqp", "amqps")]
DatabaseUrl = Annotated[str, AfterValidator(_database_url)]
HttpUrl = Annotated[str, _url_of("https", "http")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SALAS_", env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    # Where things are
    host: str = Field("127.0.0.1", description="Address to listen on; 0.0.0.0 for a LAN.")
    port: Many[Port] = Field(
        (9090,),
        validation_alias="port",
        min_length=1,
        description="The gateway's ports, separated by commas.",
    )
    admin_host: str | None = Field(None, description="Address of the admin port, if not the same.")
    admin_port: Port | None = Field(None, description="Port of /metrics, /healthz, /readyz and /console.")
    console_token: Annotated[Secret, AfterValidator(_header_value)] | None = Field(
        None, repr=False, description="Switches on the console, at /console on a gateway's admin port."
    )
    redis_url: RedisUrl | None = Field(None, repr=False, description="Redis, Sentinel or Cluster URL.")
    amqp_url: Many[AmqpUrl] = Field((), repr=False, description="RabbitMQ URLs, separated by commas.")
    database_url: DatabaseUrl | None = Field(None, repr=False, description="A PostgreSQL to keep history in.")
    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] | None = Field(
        None, description="A folder in which `salas up` keeps its rooms and its history."
    )
    prefix: str = Field("salas", pattern=r"^[\w.-]{1,64}$", description="Prefix of keys and queues.")
    queue_type: Word[Literal["classic", "quorum"]] = Field(
        "classic", description="classic, or quorum for a RabbitMQ cluster."
    )
    wait_replicas: int | None = Field(
        None, ge=0, description="Redis replicas that must hold a move before it is shown: 1 if there are any."
    )
    stream: Word[bool] = Field(True, description="off sends all of a worker's events through RabbitMQ.")
    stream_port: Port | None = Field(None, description="Port of a worker's direct streams; any free one.")
    stream_address: str | None = Field(
        None, pattern=r"^[\w.:-]+$", description="The name or address at which gateways reach a worker."
    )

    # What is served
    game: Many[str] = Field((), description="More games to load: modules or .py files.")
    built_in_games: Many[Word[str]] = Field(
        ("all",), description="Which of Salas's own games to serve: their names, all or none."
    )
    game_settings: Many[str] = Field((), description="Games' own settings, as GAME.NAME=VALUE.")
    static_dir: DirectoryPath | None = Field(None, description="A folder to serve at / in place of our page.")
    disable: Many[Word[Feature]] = Field((), description="Features to switch off.")

    # Connections
    recovery: Word[Literal["auto", "on", "off"]] = Field(
        "auto", description="Connection recovery: auto (browsers and clients that ask), on or off."
    )
    recovery_origins: Many[Origin] = Field(
        ("*",), description="Origins whose pages get recovery without asking."
    )
    away_seconds: Amount = Field(30, description="How long a dropped player's seat is kept.")
    retention_seconds: float = Field(
        300, ge=2 * STALE_SECONDS, le=1e9, description="How long departed players and rooms are remembered."
    )
    drain_seconds: float = Field(3, ge=0, le=10, description="Time over which a stopping gateway lets go.")
    origins: Many[Origin] = Field(("*",), description="Origins that may connect.")
    trusted_proxies: Many[IPvAnyNetwork] = Field(
        (), description="Networks whose X-Forwarded-For is believed."
    )
    jwt_key: Secret | None = Field(
        None, repr=False, description="A secret or PEM public key; makes tokens required."
    )
    jwt_jwks_url: HttpUrl | None = Field(
        None, description="The address of the issuer's public keys; makes tokens required."
    )
    jwt_algorithm: Annotated[str, AfterValidator(lambda name: name.upper().replace("EDDSA", "EdDSA"))] = (
        Field("HS256", description="The one algorithm that tokens may use.")
    )
    jwt_audience: Annotated[Many[str], AfterValidator(_audience)] = Field(
        (), description="The audiences of which a token must name one, or none."
    )
    jwt_issuer: str | None = Field(None, description="The issuer that tokens must name.")
    jwt_required_claims: Many[str] = Field(
        (), description="Claims that tokens must have, as NAME or NAME=VALUE."
    )
    jwt_claims: Many[str] = Field((), description="The claims that rules are given.")
    jwt_name_claim: str | None = Field(None, description="The claim that supplies a player's name.")
    loadtest_token: Secret | None = Field(None, repr=False, description="Marks the load tester's players.")

    # The studio's backend
    server_key: Secret | None = Field(None, repr=False, description="The bearer token of the server API.")
    webhook_url: HttpUrl | None = Field(None, repr=False, description="Where webhooks are sent.")
    webhook_secret: str | None = Field(
        None, repr=False, description="Signs webhooks: whsec_ and Base64. Two, with a comma, in a rotation."
    )
    api_access: Word[Literal["public", "private"]] = Field(
        "public", description="private makes the read API ask for the server key."
    )
    api_private_matches: Word[bool] = Field(
        False, description="on lists private rooms' matches to everyone, and not only to their players."
    )

    # Limits
    rate_limits: Word[bool] = Field(True, description="off lifts the limits on rates.")
    events_per_second: Amount = Field(300, description="For a connection; bursts may be 5 s worth.")
    creations_per_minute: Amount = Field(12_000, description="New rooms for an address, on each gateway.")
    wrong_codes_per_minute: Amount = Field(120, description="For an address, on each gateway.")
    api_requests_per_minute: Amount = Field(60_000, description="For an address, on each gateway.")
    max_message_bytes: int = Field(
        65_536, ge=1024, le=1 << 20, description="Size of one event from a client."
    )
    max_nesting: int = Field(32, ge=2, le=128, description="Depth of arrays and objects in a payload.")
    max_text_length: PositiveInt = Field(500, description="Characters in a chat line.")
    max_name_length: int = Field(64, ge=8, description="Characters in a name, a word or a room code.")
    max_connections: PositiveInt = Field(20_000, description="Connections on one gateway.")
    max_waiting_commands: PositiveInt = Field(5000, description="Unanswered events of one connection.")
    max_queued_bytes: PositiveInt = Field(4 << 20, description="Bytes waiting from, or for, one connection.")
    max_buffer_bytes: PositiveInt = Field(128 << 20, description="The same for all of a gateway's clients.")
    max_log_bytes: PositiveInt = Field(16 << 20, description="A room's recent events, kept for recovery.")
    max_room_bytes: PositiveInt = Field(2 << 20, description="A room's state and pinned events (its canvas).")
    rule_seconds: float = Field(
        0.5, ge=0, le=60, description="How long one command's rules may run; 0 lifts the limit."
    )
    rule_memory_bytes: int = Field(
        256 << 20, ge=16 << 20, description="How much memory a process that runs rules may add."
    )
    rule_isolation: Word[Literal["auto", "on", "off"]] = Field(
        "auto",
        description="Whether a game's rules run in a child process: auto (all but built-in), on or off.",
    )
    task_slots: int = Field(
        8,
        ge=0,
        le=1000,
        description="How many of each game's tasks a process runs at once; 0 leaves them to others.",
    )
    task_memory_bytes: int = Field(
        1 << 30, ge=16 << 20, description="How much address space a process that runs a task may add."
    )
    max_spectators: PositiveInt = Field(100, description="Spectators in one room.")
    idle_room_seconds: Amount = Field(3600, description="A room in which nobody acts is closed after this.")

    # Matchmaking and history
    bot_offer_seconds: Amount = Field(10, description="The wait after which quick match offers a bot.")
    history_days: Amount | None = Field(None, description="How long matches and idle players are kept.")

    # Logs
    log_level: Word[Literal["debug", "info", "warning", "error"]] = Field(
        "info", description="The least logged."
    )
    log_format: Word[Literal["json", "text"]] = Field("json", description="json or text.")

    @model_validator(mode="after")
    def _admin_port_is_private(self) -> Self:
        if self.admin_port in self.port:
            raise ValueError("SALAS_ADMIN_PORT must differ from PORT")
        return self

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.jwt_key and self.jwt_jwks_url:
            raise ValueError("set SALAS_JWT_KEY or SALAS_JWT_JWKS_URL, not both")
        is_public = self.jwt_jwks_url or (self.jwt_key and not self.jwt_algorithm.startswith("HS"))
        if is_public and not self.jwt_audience:
            raise ValueError(
                "an issuer's public key needs SALAS_JWT_AUDIENCE, since it also signs other apps' tokens. "
                f"If yours name no audience, set that to {NO_AUDIENCE}"
            )
        if self.jwt_audience == (NO_AUDIENCE,) and not self.jwt_issuer:
            raise ValueError(f"SALAS_JWT_AUDIENCE={NO_AUDIENCE} needs SALAS_JWT_ISSUER")
        return self

    @property
    def requires_tokens(self) -> bool:
        return bool(self.jwt_key or self.jwt_jwks_url)

    @property
    def has_database(self) -> bool:
        return bool(self.database_url or self.data_dir)

    @property
    def is_bus_encrypted(self) -> bool:
        return any(url.startswith("amqps:") for url in self.amqp_url)


def variable(name: str) -> str:
    """The environment variable of a setting."""
    return "PORT" if name == "port" else f"SALAS_{name.upper()}"


def load(**flags: str | Path) -> Settings:
    """Read the environment, with `flags` on top. A bad value is reported by name and never quoted."""
    try:
        return Settings(**flags)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            raise StartupError(problem) from None
        name = str(first["loc"][0]).lower()
        raise StartupError(f"bad {variable(name)} (--{name.replace('_', '-')}): {problem}") from None
