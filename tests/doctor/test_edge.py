"""The doctor on a real HAProxy before two gateways: as it is shipped, and with the usual mistakes."""

import re
import sys

import pytest

from salas_cli.doctor import edge as checks
from salas_cli.launcher import free_port, start_redis
from tests.backend.steps import JWT_KEY
from tests.conftest import new_database
from tests.deploy.edge import haproxy, start_edge
from tests.deploy.tools import run, spawn
from tests.doctor.steps import Report, doctor, with_clock
from tests.support.observe import eventually, metric, status

PING_SECONDS = 4
QUICK_PINGS = (
    "from services.gateway.transport import engine; from salas_cli.main import main; "
    f"engine.PING_INTERVAL_SECONDS = {PING_SECONDS}; main()"
)
BY_ADDRESS = "balance source"


def examine(url):
    return Report.of(checks.check(url))


@pytest.fixture(scope="module")
async def deployment(launcher, deploy_for_module, servers, postgres):
    """It asks for tokens, which the doctor does not have."""
    redis = await start_redis(launcher, ["appendfsync always", "maxmemory 100mb", "requirepass hunter2"])
    urls = {"redis_url": redis.url.replace("//", "//:hunter2@"), "database_url": await new_database(postgres)}
    deployment = await deploy_for_module(servers, gateway=0, timer=0, jwt_key=JWT_KEY, **urls)
    ports = {"port": free_port(), "admin_port": free_port()}
    for host in ("127.0.0.2", "127.0.0.3"):
        deployment.spawn("gateway", [sys.executable, "-c", QUICK_PINGS], host=host, **ports)
    for gateway in deployment.gateways:
        await gateway.wait_ready()
    yield deployment
    await redis.kill()


@pytest.fixture
async def proxy(launcher, deployment, tmp_path):
    started = []

    async def proxy(*lines, bind=""):
        port = free_port()
        common = [f"bind 127.0.0.1:{port} {bind}", "mode http"]
        common += [f"timeout {kind} 60s" for kind in ("connect", "client", "server", "tunnel")]
        servers = [
            f"server {each.name} {each.url.removeprefix('http://')} cookie {each.name}"
            for each in deployment.gateways
        ]
        (tmp_path / "haproxy.cfg").write_text("\n".join(["listen players", *common, *lines, *servers, ""]))
        started.append(spawn(launcher, haproxy(), "-W", "-db", "-f", tmp_path / "haproxy.cfg"))
        url = f"http{'s' if bind else ''}://127.0.0.1:{port}"
        await eventually(lambda: status(f"{url}/ping", ssl=False, allow_redirects=False), Answered())
        return url

    yield proxy
    for process in started:
        await process.kill()


class Answered:
    def __eq__(self, status):
        return status is not None


async def test_the_command_passes_a_good_deployment_behind_the_shipped_edge(launcher, deployment):
    edge = await start_edge(launcher, deployment.gateways)
    code, output = await doctor("--strict", f" {edge.url.removeprefix('http://')}/ ", **deployment.settings)
    await edge.close()
    assert code == 0 and output.endswith("21 passed, 0 failed, 0 with a warning, 0 unknown.\n"), output
    assert re.findall(r"^(\w+): ", output, re.MULTILINE) == ["Redis", "RabbitMQ", "Database", "Edge"]
    assert "hunter2" not in output and "guest" not in output
    await eventually(lambda: metric(deployment, "salas_connections"), 0)


async def test_the_commands_exit_status(servers):
    code, output = await doctor(redis_url=servers.redis.url)
    assert code == 0 and "warn  memory" in output and "Edge: not checked" in output
    assert (await doctor("--strict", redis_url=servers.redis.url))[0] == 1
    for arguments, words in [((), "nothing to check"), (("ftp://127.0.0.1",), "bad URL")]:
        code, output = await doctor(*arguments)
        assert code == 1 and output.startswith(f"salas: {words}") and output.count("\n") == 1


@pytest.mark.parametrize(
    ("lines", "problems", "words"),
    [
        ([BY_ADDRESS, "http-request del-header Upgrade"], ["FAIL websocket"], "Upgrade and Connection"),
        (["balance roundrobin"], ["FAIL affinity"], "reach different gateways"),
        (["balance roundrobin", "cookie GATEWAY insert indirect"], ["warn affinity"], "needs a cookie"),
        ([BY_ADDRESS, "timeout tunnel 2s"], ["FAIL idle websocket"], "60 s or more"),
        ([BY_ADDRESS, "timeout server 2s"], ["FAIL idle poll"], "HTTP 504"),
        ([BY_ADDRESS, "http-request deny if { path /ping }"], ["? clock"], "/ping"),
        (["http-request deny deny_status 503"], ["FAIL connection"], "HTTP 503"),
        (["http-request return status 200 content-type text/html string <p>"], ["FAIL connection"], "not a"),
        (["http-request redirect scheme https"], ["FAIL connection"], "redirects to 'https://127.0.0.1"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
async def test_a_mistake_in_the_proxy(proxy, lines, problems, words):
    report = await examine(await proxy(*lines))
    assert report.problems == problems and words in report.text


async def test_no_listener_and_a_certificate_that_nobody_trusts(proxy, tmp_path):
    assert (await examine(f"http://127.0.0.1:{free_port()}")).problems == ["FAIL connection"]
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout tls.pem.key -out tls.pem"
    await run("openssl", *request.split(), cwd=tmp_path)
    report = await examine(await proxy(BY_ADDRESS, bind=f"ssl crt {tmp_path}/tls.pem"))
    assert report.problems == ["FAIL connection"] and "current certificate" in report.text


async def test_a_gateway_whose_clock_is_off(deployment):
    gateway = deployment.spawn("gateway", [*with_clock(+300), sys.executable, "-c", QUICK_PINGS])
    await eventually(lambda: status(f"{gateway.url}/ping"), 200)  # It will not stay ready.
    report = await examine(gateway.url)
    await gateway.kill()
    assert report.problems == ["FAIL clock"] and "ahead of this machine's" in report.text
