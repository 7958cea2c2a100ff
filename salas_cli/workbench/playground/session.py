"""The playground's one match, and what a page can ask of it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, assert_never

from msgspec import Meta, Struct

from salas import Game
from salas.engine.recording import Recording
from salas.game import definition_of, without_view
from salas.testing.check import TooSlow
from salas.testing.script import Step
from salas_cli.workbench.playground import bots, seating
from salas_cli.workbench.playground.forms import forms_of
from salas_cli.workbench.playground.saved_test import folder_for_tests, write_test
from salas_cli.workbench.playground.snapshot import describe_problem, snapshot_of
from salas_cli.workbench.playground.timeline import Rules, Timeline, send
from salas_cli.workbench.project import identifier
from salas_cli.workbench.source import Problem


class Request(Struct, tag=True):
    pass


class Restart(Request):
    players: Annotated[int, Meta(ge=1, le=seating.MAX_PLAYERS)]
    seed: int


class AddPlayer(Request):
    pass


class Send(Request):
    sender: str
    event: str
    payload: Any = None


class SendFromBackend(Request):
    code: str
    event: str
    payload: Any = None


class AskBot(Request):
    """Send the move that the game's bot would make in this seat."""

    sender: str


class HandOver(Request):
    """Let the bot make this seat's moves from now on, or no longer."""

    sender: str
    to_bot: bool


class PlayOut(Request):
    """Let the bot play every seat until the match has its result."""


class Connection(Request):
    sender: str
    change: Literal["drop", "come_back", "leave"]


class EndTask(Request):
    """Run it once, or let it fail. Its outcome is the step, so going back and forth runs nothing."""

    name: str
    key: str
    fails: bool = False


class CloseRoom(Request):
    code: str


class Wait(Request):
    seconds: Annotated[float, Meta(ge=0, le=1e9)]
    extend: bool = False


class GoTo(Request):
    position: Annotated[int, Meta(ge=0)]


class WriteTest(Request):
    name: Annotated[str, Meta(max_length=100)]
    save: bool = False


AnyRequest = (
    Restart
    | AddPlayer
    | Send
    | SendFromBackend
    | AskBot
    | HandOver
    | PlayOut
    | Connection
    | EndTask
    | CloseRoom
    | Wait
    | GoTo
    | WriteTest
)


class Declined(Exception):
    """Why a request came to nothing, in words for the author."""


class Playground:
    def __init__(
        self,
        source: str,
        game: Game[Any],
        settings: Mapping[str, object],
        away_seconds: float,
        recording: Recording | None = None,
    ) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._source = source
        self._folder = folder_for_tests(source)
        self._reloads = 0
        self._bot_seats: set[str] = set()
        self._load_problem: Problem | None = None
        rules = Rules(game, settings, away_seconds, recording)
        self._restart(rules, seating.usual_players(definition_of(game)), seed=0)

    def use(self, game: Game[Any], settings: Mapping[str, object]) -> None:
        """Take the same steps again under new rules."""
        timeline = self._timeline
        timeline.rules = replace(timeline.rules, game=game, settings=settings)
        timeline.go_to(timeline.position)
        self._reloads, self._load_problem = self._reloads + 1, None
        self.on_change()

    def show_load_problem(self, problem: Problem) -> None:
        self._load_problem = problem
        self.on_change()

    def snapshot(self) -> dict[str, object]:
        game = self._timeline.run.server.game
        return snapshot_of(self._timeline) | {
            "game": game.name,
            "source": self._source,
            "hasView": game.hooks.view is not None,
            "hasBot": game.bot is not None,
            "botSeats": sorted(self._bot_seats),
            "forms": forms_of(game),
            "players": self._players,
            "maxPlayers": seating.MAX_PLAYERS,
            "reloads": self._reloads,
            "loadProblem": describe_problem(self._load_problem),
        }

    def handle(self, request: AnyRequest) -> dict[str, object]:
        """Returns the answer. Raises Declined, or whatever the game's bot raises."""
        timeline = self._timeline
        match request:
            case WriteTest(name, save):
                return self._write_test(identifier(name).removeprefix("test_") or "match", save)
            case Restart(players, seed):
                self._restart(timeline.rules, players, seed)
            case AddPlayer():
                self._add_player()
            case Send(sender, event, payload):
                self._add(send(sender, event, payload))
            case SendFromBackend(code, event, payload):
                arguments = (code, event) if payload is None else (code, event, payload)
                self._add(Step("arena", "send_from_server", arguments))
            case AskBot(sender):
                if (move := bots.move_for(timeline, sender)) is None:
                    raise Declined(f"The bot has no move for {sender.title()} now")
                self._add(move)
            case HandOver(sender, to_bot):
                self._bot_seats = self._bot_seats | {sender} if to_bot else self._bot_seats - {sender}
            case PlayOut():
                if why := bots.play_out(timeline):
                    raise Declined(why)
            case Connection(sender, change):
                self._add(Step(sender, change))
            case EndTask(name, key, fails):
                self._add(
                    Step("arena", "fail_task", (name, "timeout", key)) if fails else self._run_task(name, key)
                )
            case CloseRoom(code):
                self._add(Step("arena", "close_room", (code,)))
            case Wait(seconds, extend):
                timeline.wait(round(seconds, 3), extend=extend)
            case GoTo(position):
                timeline.go_to(position)
            case _:
                assert_never(request)
        # In the past, a move would discard the later steps.
        if not isinstance(request, GoTo) and timeline.position == len(timeline.steps):
            bots.play_seats(self._timeline, self._bot_seats)
        return {}

    def _restart(self, rules: Rules, players: int, seed: int) -> None:
        # A view that raises would refuse the steps that seat the players, and others would be kept instead.
        timeline = Timeline(replace(rules, game=without_view(rules.game)), seed)
        if not rules.recording:
            seating.set_up(timeline, players)
        timeline.rules = rules
        timeline.go_to(len(timeline.steps))
        self._timeline, self._players = timeline, players
        self._bot_seats.clear()

    def _add(self, step: Step) -> None:
        """Another tab may have gone back to before this step was possible."""
        is_unknown = step.target != "arena" and step.target not in self._timeline.run.clients
        if is_unknown:
            raise Declined(f"{step.target} is not connected")
        if self._timeline.add(step).is_skipped:
            self._timeline.undo()
            raise Declined(f"{step.target.title()} cannot do that now")

    def _add_player(self) -> None:
        if len(self._timeline.run.clients) > seating.MAX_PLAYERS:
            raise Declined(f"The playground has room for {seating.MAX_PLAYERS} players")
        name = seating.connect(self._timeline)
        if refusal := seating.seat(self._timeline, name):
            raise Declined(f"{name.title()} is connected, but has no seat: {refusal}")

    def _run_task(self, name: str, key: str) -> Step:
        run = self._timeline.run
        try:
            return run.run_task(run.server.work.find(name, key, None))
        except TooSlow as slow:
            raise Declined(str(slow).capitalize()) from None

    def _write_test(self, name: str, save: bool) -> dict[str, object]:
        text = write_test(self._timeline, name, self._source, self._folder)
        path = self._folder / f"test_{name}.py"
        try:
            if save:
                with path.open("x", encoding="utf-8") as file:
                    file.write(text)
        except FileExistsError:
            raise Declined(f"{path.name} exists already. Choose another name") from None
        except OSError as error:
            raise Declined(f"Cannot write {path}: {error.strerror}") from None
        return {"test": text, "file": path.name, "folder": str(self._folder)}
