"""A recording is true only if nothing changes a room but its inputs."""

from collections import Counter
from random import Random

import msgspec

from salas.engine import inputs
from salas.engine.recording import Entry, Recording
from salas.testing import Arena
from services.rooms.transaction import commands
from shared.messages import encode
from tests.simulation import probe
from tests.simulation.world import simulate


def test_every_transaction_of_a_faulty_run_replays_to_the_same_room(monkeypatch):
    recorded, apply = [], commands.apply

    def record(transaction, taken):
        apply(transaction, taken)
        recording = Recording.before(transaction.runner, transaction.pinned)
        recording.entries = [Entry.of(transaction.runner, transaction.inputs)]
        recorded.append((encode(recording), encode(transaction.runner.room)))

    monkeypatch.setattr(commands, "apply", record)
    simulate(0, lambda world: None)
    kinds = Counter()
    for stored, after in recorded:
        recording = msgspec.msgpack.decode(stored, type=Recording)
        kinds.update(type(each) for each in recording.entries[0].inputs)
        rooms = Arena.replay(probe.game, recording)._server.rooms
        room = msgspec.msgpack.decode(after, type=type(recording.room))
        replayed = rooms[recording.code].state if rooms else None
        for each in filter(None, (room, replayed)):
            each.last_match = each.last_match and each.last_match.players  # The kit gives a match no id.
        assert replayed == (room if room.exists else None)
    assert {inputs.Join, inputs.Event, inputs.Attach, inputs.SetAway, inputs.Leave, inputs.PutOff} < set(
        kinds
    )


def test_draws_follow_from_their_inputs_seed_alone_and_are_even():
    random, first = inputs.InputRandom(Random(1)), inputs.Finish()
    random.input = first
    drawn = [random.gauss(), *(random.randrange(6) for _ in range(6000))]
    assert all(900 < count < 1100 for count in Counter(drawn[1:]).values())
    random.input = inputs.Finish()
    assert random.gauss() != drawn[0]
    random.input = inputs.Finish(seed=first.seed)
    assert [random.gauss(), random.randrange(6)] == drawn[:2]
