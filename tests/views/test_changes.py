"""The steps of `salas:changes` take any view to any other, and are short for the usual changes."""

import json
import subprocess
from pathlib import Path
from random import Random

import msgspec
import pytest

from bench.stacks import node
from services.gateway.connection import changes

LIBRARY = Path(__file__).parents[2] / "clients/js/src/changes.js"
KEYS = ["a", "b", "ñ", "7", "3", "__proto__", 'q"', ""]
HISTORY = [f"line number {n}" for n in range(5000)]


def steps(old, new):
    found = changes.of_members(msgspec.json.encode(old), msgspec.json.encode(new))
    return b"[%b]" % b",".join(found)


def any_value(random, depth):
    kind = random.randrange(6 if depth else 4)
    if kind == 4:
        return [any_value(random, depth - 1) for _ in range(random.randrange(9))]
    if kind == 5:
        return {key: any_value(random, depth - 1) for key in random.sample(KEYS, random.randrange(7))}
    return [None, random.randrange(3), "🎲\\ long enough" * random.randrange(6), 1.5][kind]


def altered(random, value):
    if random.random() < 0.1:
        return any_value(random, 2)
    if isinstance(value, dict):
        items = [(key, altered(random, each)) for key, each in value.items() if random.random() < 0.9]
        items += [(random.choice(KEYS), any_value(random, 1))] * (random.random() < 0.3)
        return dict(items[::-1] if random.random() < 0.1 else items)
    if isinstance(value, list):
        items = [altered(random, each) if random.random() < 0.2 else each for each in value]
        for _ in range(random.randrange(3)):
            at = random.choice([0, len(items), random.randint(0, len(items))])
            items[at : at + random.randrange(3)] = [any_value(random, 1) for _ in range(random.randrange(3))]
        return items
    return value + '"é' if isinstance(value, str) and random.random() < 0.5 else value


def test_the_library_arrives_at_the_servers_view_with_its_keys_in_order():
    random, cases = Random(0), []
    for _ in range(3000):
        old = {"state": {key: any_value(random, 3) for key in KEYS[:3]}}
        new = {"state": altered(random, old["state"])}
        cases.append([old, json.loads(steps(old, new)), new])
    script = f"""
        import {{ LatestView }} from {json.dumps(LIBRARY.as_uri())};
        import {{ readFileSync }} from "node:fs";
        const wrong = JSON.parse(readFileSync(0, "utf8")).filter(([old, steps, wanted]) => {{
          const latest = new LatestView();
          latest.set(old).state = "spoilt by the page";
          return JSON.stringify(latest.change(steps)) !== JSON.stringify(wanted);
        }});
        console.log(JSON.stringify(wrong.slice(0, 1)));
    """
    command = [node(), "--input-type=module", "--eval", script]
    assert subprocess.check_output(command, input=json.dumps(cases), text=True).strip() == "[]"
    assert {step[0] for _, found, _ in cases for step in found} == {"set", "delete", "splice", "append"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(HISTORY, [*HISTORY, "new"], id="appended"),
        pytest.param(HISTORY, ["new", *HISTORY], id="newest first"),
        pytest.param(HISTORY, [*HISTORY[2:], "new"], id="a window"),
        pytest.param(HISTORY, ["new", *HISTORY[:-1]], id="a window, newest first"),
        pytest.param(HISTORY, [*HISTORY[:70], "new", *HISTORY[71:]], id="one item"),
        pytest.param(HISTORY, [*HISTORY[:70], *HISTORY[71:]], id="one item gone"),
        pytest.param(HISTORY, [*HISTORY[:-1], "changed", "new"], id="the last item, and one more"),
        pytest.param([HISTORY, HISTORY], [HISTORY, [*HISTORY, "new"]], id="nested"),
        pytest.param(" ".join(HISTORY), " ".join([*HISTORY, "new"]), id="one text"),
        pytest.param(dict.fromkeys(HISTORY), dict.fromkeys([*HISTORY, "new"]), id="by key"),
    ],
)
def test_a_small_change_to_a_long_history_is_short(old, new):
    assert len(steps({"state": {"turn": 1, "log": old}}, {"state": {"turn": 2, "log": new}})) < 200
