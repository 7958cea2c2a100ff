"""A real Prometheus, with the shipped configuration, on a cluster that the load tester plays on."""

import json
import math
import re
import shutil
from dataclasses import dataclass

import aiohttp
import pytest
import yaml

from salas_cli.launcher import (
    SERVICES,
    Deployment,
    Servers,
    find_program,
    free_port,
    start_rabbitmq,
    start_redis,
)
from tests.conftest import new_database
from tests.deploy.edge import add_gateways, start_edge
from tests.deploy.tools import (
    DEPLOY,
    ROOT,
    edge_defaults,
    image_settings,
    of_kind,
    read_yaml,
    run,
    salas,
    spawn,
)
from tests.support import pica
from tests.support.clients import Clients
from tests.support.observe import eventually, samples

pytestmark = pytest.mark.timeout(300)

PROMETHEUS = DEPLOY / "prometheus"
RULES = [rule for rule in read_yaml(PROMETHEUS / "alerts.yml")["groups"][0]["rules"] if "alert" in rule]
ALERTS = {rule["alert"] for rule in RULES}
GRAFANA_VARIABLES = {"$namespace": ".*", "$__rate_interval": "5m", "$__range": "5m"}


@dataclass
class MonitoredCluster:
    deployment: Deployment
    url: str
    edge_url: str
    report: dict | None = None

    async def get(self, path, **params):
        async with aiohttp.request("GET", f"{self.url}/api/v1/{path}", params=params) as response:
            assert response.status == 200, await response.text()
            return (await response.json())["data"]

    async def values(self, query):
        for name, value in GRAFANA_VARIABLES.items():
            query = query.replace(name, value)
        numbers = [float(each["value"][1]) for each in (await self.get("query", query=query))["result"]]
        return [number for number in numbers if not math.isnan(number)]

    async def without_data(self, queries):
        return [query for query in queries if not await self.values(query)]

    async def panel(self, title):
        (query,) = [
            target["expr"] for each in panels() if each["title"] == title for target in each["targets"]
        ]
        return await self.values(query)


def panels():
    dashboards = (DEPLOY / "grafana" / "dashboards").glob("*.json")
    return [panel for path in dashboards for panel in json.loads(path.read_text())["panels"]]


def scrape_config(addresses):
    """The shipped configuration, with our processes in place of Compose's names, and quicker."""
    config = read_yaml(PROMETHEUS / "prometheus.yml")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    for job in config["scrape_configs"]:
        names = [f"{name}:{dns['port']}" for dns in job.pop("dns_sd_configs", []) for name in dns["names"]]
        names += [name for static in job.pop("static_configs", []) for name in static["targets"]]
        job["static_configs"] = [{"targets": [address for name in names for address in addresses[name]]}]
    return yaml.dump(config)


@pytest.fixture(scope="module")
async def monitored(launcher, compose, postgres):
    program, plugin_port, port = find_program("prometheus", package="prometheus"), free_port(), free_port()
    _, *flags = compose["redis"]["command"]
    redis = await start_redis(launcher, f" {' '.join(flags)}".split(" --")[1:])
    listener = {"prometheus.tcp.ip": "127.0.0.1", "prometheus.tcp.port": plugin_port}
    rabbitmq = await start_rabbitmq(launcher, listener, plugins=["rabbitmq_prometheus"])
    deployment = Deployment(launcher, **Servers(redis, rabbitmq).urls, loadtest_token="the-load-testers")
    deployment.settings["database_url"] = await new_database(postgres)
    await deployment.start(gateway=0, rooms=2, timer=2)
    edge = await start_edge(launcher, await add_gateways(deployment, 2))

    addresses = {
        f"{kind}:{image_settings()['SALAS_ADMIN_PORT']}": [
            service.admin_url.removeprefix("http://") for service in deployment.of(kind)
        ]
        for kind in SERVICES
    }
    addresses[f"edge:{edge_defaults()['EDGE_ADMIN_PORT']}"] = [f"127.0.0.1:{edge.admin_port}"]
    addresses["rabbitmq:15692"] = [f"127.0.0.1:{plugin_port}"]
    config = launcher.new_folder("config") / "prometheus.yml"
    config.write_text(scrape_config(addresses))
    prometheus = spawn(
        launcher,
        *(
            program,
            f"--config.file={config}",
            f"--web.listen-address=127.0.0.1:{port}",
            "--storage.tsdb.path=data",
        ),
        ready_text="Server is ready",
    )
    await prometheus.wait_ready()
    monitored = MonitoredCluster(deployment, f"http://127.0.0.1:{port}", edge.url)
    await eventually(lambda: monitored.values("sum(up)"), [sum(map(len, addresses.values()))], timeout=60)
    yield monitored
    await edge.close()
    await deployment.kill()
    for process in (prometheus, rabbitmq, redis):
        await process.kill()


@pytest.fixture(scope="module")
async def loaded(monitored, bridge):
    """After a load test, and some people's play through the edge: the tester leaves no history."""
    load = "--rooms=12 --ramp=1 --duration=5 --think=0.1 --game=mix --reconnects=0.1 --json=-"
    report = await salas(
        "loadtest", *monitored.deployment.urls, *load.split(), loadtest_token="the-load-testers"
    )
    monitored.report = json.loads(report)
    async with aiohttp.ClientSession() as http:
        clients = Clients(bridge, http, [monitored.edge_url])
        people = [await clients.ws(auth={"key": letter * 16}) for letter in "ab"]
        for person in people:
            await person.expect("salas:hello")
        await pica.play(*people)
        # A rate needs a series to grow between two scrapes, which the tester's random choices cannot promise.
        for searches in (1, 2):
            await pica.create(await clients.ws(), publica=True)
            seeker = await clients.ws()
            seeker.emit("buscarSala")
            await seeker.until("salaLista")
            await eventually(
                lambda: monitored.values("sum(salas_matchmaking_wait_seconds_count)"), [searches]
            )
        await clients.close()
    return monitored


async def test_the_move_count_equals_the_load_testers(loaded):
    counts = {
        (game, event): count["confirmed"]
        for game, events in loaded.report["commands"].items()
        for event, count in events.items()
    }
    assert counts["pica", "guess"] > 0 and len({game for game, _ in counts}) == 3
    counts["pica", "guess"] += 2
    for (game, event), count in counts.items():
        query = f'sum(salas_commands_total{{game="{game}", event="{event}"}})'
        await eventually(lambda query=query: loaded.values(query), [count])
    assert len(await loaded.values('salas_commands_total{event="guess"}')) == 2


async def test_every_query_of_the_dashboards_returns_data(loaded):
    queries = [target["expr"] for panel in panels() for target in panel["targets"]]
    await eventually(lambda: loaded.without_data(queries), [])


async def test_every_metric_of_the_alerts_and_the_autoscaler_exists(loaded, manifests):
    names = {
        name for rule in RULES for name in re.findall(r"\b(?:salas|rabbitmq)_\w+(?:\{.*?\})?", rule["expr"])
    }
    scalers = of_kind(manifests["production+components"], "ScaledObject").values()
    queries = [
        t["metadata"]["query"] for s in scalers for t in s["spec"]["triggers"] if t["type"] == "prometheus"
    ]
    await eventually(
        lambda: loaded.without_data([*names, *(re.sub(r"\{.*?\}| or vector\(0\)", "", q) for q in queries)]),
        [],
    )

    async def health():
        (group,) = (await loaded.get("rules"))["groups"]
        return {rule["name"]: rule["health"] for rule in group["rules"]}

    await eventually(health, dict.fromkeys([*ALERTS, "salas:outage"], "ok"))


async def test_the_manual_lists_exactly_the_metrics_that_exist(loaded):
    exposed = {sample.name for service in loaded.deployment.services for sample in await samples(service)}
    names = {re.sub("_(bucket|count|sum)$", "", name) for name in exposed if name.startswith("salas_")}
    assert set(re.findall(r"^\| `(salas_\w+)", (ROOT / "docs" / "monitoring.md").read_text(), re.M)) == names


async def test_totals_stay_right_with_replicas_and_after_a_crash(loaded, clients):
    deployment = loaded.deployment
    victim, survivor = deployment.gateways
    for gateway in (victim, survivor, survivor):
        await pica.seat(await clients.ws(gateway.url), await clients.ws(gateway.url), seconds=600)

    async def totals():
        return [await loaded.panel(title) for title in ("Connections", "Players", "Rooms")]

    await eventually(totals, [[6], [6], [3]], timeout=60)
    for process in (victim, deployment.of("rooms")[0], deployment.of("timer")[0]):
        await process.kill()
    await eventually(totals, [[4], [4], [2]], timeout=60)


async def test_each_alert_fires_and_stays_quiet():
    promtool, cases = find_program("promtool", package="prometheus"), ROOT / "tests" / "deploy" / "alerts.yml"
    await run(promtool, "check", "config", PROMETHEUS / "prometheus.yml")
    await run(promtool, "test", "rules", cases)
    checks = [check for case in read_yaml(cases)["tests"] for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == ALERTS
    assert {check["alertname"] for check in checks if not check.get("exp_alerts")} == ALERTS


def test_each_alert_has_its_runbook_entry():
    for rule in RULES:
        page, _, anchor = rule["annotations"]["runbook"].partition("#")
        assert anchor == rule["alert"].lower() and f"\n### {rule['alert']}\n" in (ROOT / page).read_text()


async def test_the_operators_copy_of_the_alerts_is_current(manifests, tmp_path):
    copy = "k8s/components/monitoring/alerts.yaml"
    await run(shutil.copytree(DEPLOY, tmp_path / "deploy") / "prometheus" / "copy-alerts")
    assert (tmp_path / "deploy" / copy).read_text() == (DEPLOY / copy).read_text()
    rules = of_kind(manifests["production+components"], "PrometheusRule")["salas"]
    assert rules["spec"] == read_yaml(PROMETHEUS / "alerts.yml")
