"""A studio's project on a laptop's cluster, and then in production from the last release on."""

import json
import re
import subprocess
import time
from contextlib import contextmanager

from tests.kube.operator import NODE, ROOT, Violation, blocks_of

LAST_RELEASE = "5cb2e03"
HOST, NODE_ADDRESS = "play.example.com", "10.244.0.1"
IMAGE = "registry.example.com/mygame"
PRODUCTION = "deploy/k8s/overlays/production"
TURN = "SALAS_GAME_SETTINGS=mygame.seconds=15"
"""Shorter than the outages, so a turn is lost unless its clock stands still."""
SETTLE_SECONDS = 12
"""Each step goes on until this long after its last command, which is about as long as a match."""
SMALL_NODE = """\
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 50m}
"""
VERSION_2 = """

@game.migrate(1)
def rename(state: dict) -> dict:
    state["purses"] = state.pop("coins")
    return state


@game.on("castle")
def castle(room: Room, player: Player, move: str) -> None:
    chess.Board().push_uci(move)
"""


class Players:
    def __init__(self, operator, url, release):
        self._operator = operator
        trust = f"SSL_CERT_FILE={operator.cwd}/fullchain.pem"
        command = f"{trust} exec {NODE}/enter.sh python -m tests.kube.players {url} {release}"
        self._child = operator.start(command, ROOT, stdin=subprocess.PIPE, stderr=None)

    def tell(self, line):
        print(line, file=self._child.stdin, flush=True)

    def ask(self, line):
        self.tell(line)
        if not (answer := self._child.stdout.readline()):
            raise Violation("the players have crashed")
        if (report := json.loads(answer))["violations"]:
            raise Violation(f"{len(report['violations'])} violations: {report['violations'][:5]}")
        del report["violations"]
        return report

    @contextmanager
    def through(self, step, *, is_outage=False):
        """In an outage a newcomer has to try again, which the library does."""
        self._operator.say(step)
        yield
        time.sleep(SETTLE_SECONDS)
        self._operator.say(f"    {(report := self.ask('report'))}")
        if not (report.get("moves") and report.get("newcomers")):
            raise Violation("nobody has played")
        if report["refused at first"] and not is_outage:
            raise Violation("newcomers were refused")

    def end(self):
        self._operator.say(f"The last matches end: {self.ask('end')}")


def run(operator, only):
    operator.say("Building the base image")
    operator.run(operator.block("1. Build an image", page="production.md"), ROOT, seconds=900)
    operator.run("salas new mygame")
    operator.cwd = operator.home / "mygame"
    if only != "production":
        on_a_laptop(operator)
    if only != "laptop":
        in_production(operator)
    if not only and (left := blocks_of("kubernetes.md").keys() - operator.pasted):
        raise Violation(f"these commands of the manual were not run: {left}")
    operator.say("Passed")


def on_a_laptop(operator):
    operator.say("On a laptop")
    with (operator.cwd / "deploy/k8s/overlays/dev/kustomization.yaml").open("a") as file:
        file.write(f"configMapGenerator:\n  - {{name: settings, behavior: merge, literals: [{TURN}]}}\n")
    operator.paste("On a laptop")
    forwarding = operator.start(operator.block("On a laptop", 1), stdout=subprocess.DEVNULL)
    operator.until(f"{NODE}/enter.sh curl -fs http://localhost:9090/main.js | grep 'from\"./salas.js\"'")
    players = Players(operator, "http://localhost:9090", "new")
    for server in ("postgres", "redis", "rabbitmq"):
        with players.through(f"The pod of {server} is deleted", is_outage=server != "postgres"):
            selector = f"--selector=app.kubernetes.io/name={server}"
            operator.run(f"kubectl -n salas delete pod {selector}")
            operator.until(f"kubectl -n salas wait --for=condition=ready pod {selector}")
    players.end()
    operator.stop(forwarding)
    operator.run("kubectl delete namespace salas")


def in_production(operator):
    project = operator.cwd
    deploy_last_release(operator)
    players = Players(operator, f"https://{HOST}", "old")
    with players.through(f"{LAST_RELEASE} serves"):
        operator.cwd = project
        operator.paste("In production")
        fill_in_overlay(operator, f"{IMAGE}:1")
    with players.through("The upgrade", is_outage=True):
        players.tell("changing")
        operator.paste("On Kubernetes", page="upgrading.md")
        players.tell("new")
    with players.through("A new version of the game, with a migration, a dependency and the tasks' pods"):
        write_version_2(operator)
        operator.run(f"docker build --tag {IMAGE}:2 --push .")
        operator.edit(f"{PRODUCTION}/site.env", f"{IMAGE}:1", f"{IMAGE}:2")
        operator.edit(
            f"{PRODUCTION}/kustomization.yaml", "#components:", "components: [../../components/tasks]"
        )
        operator.paste("A new version of your game")
    with players.through("A rollout of each Deployment"), replacing_every_pod(operator):
        operator.paste("Restarting")
    with players.through("A drain"), replacing_every_pod(operator):
        operator.env["NODE"] = "node"
        draining = operator.start(operator.block("Draining a node"))
        # There is no other node for the replacements. The drain has its list of pods by then.
        operator.until("kubectl -n salas get pods | grep Pending")
        operator.run("kubectl uncordon node")
        operator.finish(draining)
        operator.run("kubectl -n salas rollout status deployment")
    with players.through("Scaling up and down"):
        for replicas in (3, 2):
            operator.run(f"kubectl -n salas scale deployment gateway rooms edge --replicas={replicas}")
            operator.run("kubectl -n salas rollout status deployment")
    turn_a_failure_into_a_test(operator, players.ask("fail")["told"])
    players.end()
    operator.say("The load test, and the doctor")
    if "Passed" not in (report := operator.paste("A load test")):
        raise Violation(report)
    operator.run("kubectl -n salas exec deployment/matchmaker -- salas doctor")


def deploy_last_release(operator):
    """As its own manual had it: the image from the project, and the manifests from the clone."""
    operator.say(f"Deploying {LAST_RELEASE}")
    (clone := operator.home / "last-release").mkdir()
    operator.cwd = clone
    operator.run(
        f"git -C {ROOT} archive {LAST_RELEASE} | tar -x; docker build --tag salas:old .", seconds=900
    )
    template = clone / "salas_cli/workbench/template"
    operator.run(f"sed -i s/salas:dev/salas:old/ Dockerfile; docker build --tag {IMAGE}:0 --push .", template)
    operator.run(f"kubectl apply -f {NODE.parent}/servers.yaml; kubectl rollout status daemonset/servers")
    operator.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out fullchain.pem -days 2"
        f" -subj /CN={HOST} -addext subjectAltName=DNS:{HOST}"
    )
    operator.env |= {
        "REDIS_URL": f"redis://{NODE_ADDRESS}:6379",
        "AMQP_URL": f"amqp://salas:test@{NODE_ADDRESS}:5672/",
        "DATABASE_URL": f"postgresql://salas:test@{NODE_ADDRESS}/salas",
    }
    fill_in_overlay(operator, f"{IMAGE}:0")
    operator.paste("In production", 1)
    operator.paste("In production", 2)
    address = operator.run("kubectl -n salas get service edge -o jsonpath='{.spec.clusterIP}'")
    with (operator.folder / "state/hosts").open("a") as hosts:
        hosts.write(f"{address} {HOST}\n")
    operator.until(f"{NODE}/enter.sh curl -fs --cacert fullchain.pem https://{HOST}/ping")


def fill_in_overlay(operator, image):
    site = f"IMAGE={image}\nHOST={HOST}\nTLS_SECRET=salas-tls\nORIGINS=https://{HOST}\n"
    (operator.cwd / PRODUCTION / "site.env").write_text(site)
    operator.edit(f"{PRODUCTION}/kustomization.yaml", "SALAS_LOG_LEVEL=info", TURN)
    operator.edit(f"{PRODUCTION}/kustomization.yaml", "patches:\n", SMALL_NODE)


def write_version_2(operator):
    operator.edit("game.py", "import salas\n", "import chess\nimport salas\n")
    operator.edit("game.py", '"mygame", State)', '"mygame", State, version=2)\ngame.keep_journal()')
    operator.edit("game.py", "    coins: dict[str, int] = {}", "    purses: dict[str, int] = {}")
    operator.edit("game.py", "state.coins", "state.purses")
    operator.edit("game.py", "\n\nclass View(", f"{VERSION_2}\n\nclass View(")
    (operator.cwd / "requirements.txt").write_text("chess\n")


def turn_a_failure_into_a_test(operator, told):
    operator.say(f"A player is told: {told}")
    operator.env["ID"] = re.search(r"error (\w+)", told)[1]
    commands = operator.block("From an error to a test", page="debugging.md")
    output = operator.run(f"{{ {commands} }} || true")
    if "IllegalMoveError" not in output or "1 failed" not in output:
        raise Violation(output)


@contextmanager
def replacing_every_pod(operator):
    before = operator.pods().keys()
    yield
    if kept := before & operator.pods().keys():
        raise Violation(f"these pods were not replaced: {kept}")
