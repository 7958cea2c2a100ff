"""One traced move, as a collector on loopback receives it."""

import subprocess
import sys
from collections import defaultdict

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from salas_cli.launcher import environment, free_port, salas_program
from tests.backend.steps import settings_for
from tests.debugging.steps import GAME, result, table
from tests.support.observe import eventually, metric


@pytest.fixture
async def traces(monkeypatch):
    """Each trace's spans, with their services, of the processes that start from now on."""
    found = defaultdict(list)

    async def receive(request):
        for source in ExportTraceServiceRequest.FromString(await request.read()).resource_spans:
            for span in (span for scope in source.scope_spans for span in scope.spans):
                found[span.trace_id].append((attributes(source.resource)["service.name"], span))
        return web.Response()

    app = web.Application()
    app.router.add_post("/v1/traces", receive)
    await (runner := web.AppRunner(app, shutdown_timeout=0.01)).setup()
    await web.TCPSite(runner, "127.0.0.1", port := free_port()).start()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
    yield found
    await runner.cleanup()


def attributes(owner):
    return {each.key: each.value.string_value for each in owner.attributes}


async def test_a_move_is_followed_to_its_task_and_its_webhook(traces, deploy, servers, receiver, clients):
    studio = await deploy(servers, **settings_for(receiver) | {"game": GAME, "built_in_games": "none"})
    ana, _, room = await table(clients.on(studio))
    ana.emit("salas:send", {"client": "c", "number": 1, "room": f"dice:{room['code']}", "event": "judge"})
    await result(ana)

    def steps():
        """Each span with its service and its parent's name."""
        spans = next(iter(traces.values()), [])
        names = {span.span_id: span.name for _, span in spans}
        return {(service, names.get(span.parent_span_id), span.name) for service, span in spans}

    in_worker = ("bus", "queue", "load", "rule", "commit")
    expected = {("salas-rooms", parent, name) for parent in ("move", "task") for name in in_worker}
    expected |= {("salas-gateway", None, "move"), ("salas-rooms", "move", "task")}
    await eventually(steps, expected | {("salas-matchmaker", "task", "webhook")})

    spans = [span for _, span in next(iter(traces.values()))]
    [move] = (span for span in spans if span.name == "move")
    rule = next(span for span in spans if (span.name, span.parent_span_id) == ("rule", move.span_id))
    assert attributes(move) == {"salas.game": "dice", "salas.event": "judge"}
    assert attributes(rule)["salas.rule"] in ("judge", "salas:view")
    assert move.start_time_unix_nano < rule.start_time_unix_nano < rule.end_time_unix_nano
    assert rule.end_time_unix_nano < move.end_time_unix_nano
    assert await metric(studio, "salas_command_latency_seconds_count", game="dice") >= 1


def test_without_a_collector_the_sdk_is_not_loaded():
    code = "import sys, shared.tracing as t\nwith t.exporting('x'): print('opentelemetry' in sys.modules)"
    for env, loaded in [({}, False), ({"OTEL_TRACES_EXPORTER": "OTLP"}, True)]:
        assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == f"{loaded}\n"


def test_a_protocol_that_salas_lacks_is_named():
    env = environment({"port": free_port()}) | {
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
    }
    assert (
        "not as grpc"
        in subprocess.run([salas_program(), "up"], env=env, capture_output=True, text=True).stderr
    )
