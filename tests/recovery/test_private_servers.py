"""What needs a broker of its own: TLS with passwords, narrow permissions, and a memory alarm."""

import asyncio
from urllib.parse import quote

import pytest

from bench import tls
from salas_cli.launcher import Deployment
from shared.bus.causes import ALARM
from tests.chaos import brokers, redis_topologies
from tests.chaos.sick_servers import admin, expect_readiness
from tests.recovery.steps import expect_first_guess, health, pair
from tests.support import pica
from tests.support.observe import eventually, metric

PASSWORD = "s3cret/with@signs"
LOGIN = f"salas:{quote(PASSWORD, safe='')}"


async def run(*command, env=None):
    process = await asyncio.create_subprocess_exec(*command, env=env, stderr=asyncio.subprocess.PIPE)
    _, complaint = await process.communicate()
    assert process.returncode == 0, complaint


@pytest.fixture(scope="module")
def certificate(launcher):
    return tls.new_certificate(launcher)


@pytest.fixture(scope="module")
async def broker(launcher, certificate):
    login = {"default_user": "salas", "default_pass": PASSWORD}
    broker, address = await tls.start_secure_rabbitmq(launcher, certificate, login)
    broker.tls_url = f"amqps://{LOGIN}@{address}/"
    broker.url = f"{broker.tls_url}?cafile={certificate}"
    yield broker
    await broker.kill()


async def start_secure_redis(launcher, certificate, *config, sentinel=False):
    """Returns its address, which is its only one."""
    return (await tls.start_secure_redis(launcher, certificate, "port 0", *config, sentinel=sentinel))[1]


@pytest.fixture
async def redis(own, certificate):
    return await start_secure_redis(
        own, certificate, "user default off", f"user salas on >{PASSWORD} ~* &* +@all"
    )


@pytest.mark.parametrize("through_sentinel", [False, True], ids=["direct", "sentinel"])
async def test_tls_and_passwords(clients, own, up, broker, redis, certificate, through_sentinel):
    url = f"rediss://{LOGIN}@{redis}?ssl_ca_certs={certificate}"
    if through_sentinel:
        watch = [
            f"sentinel monitor main {redis.replace(':', ' ')} 1",
            "sentinel auth-user main salas",
            f"sentinel auth-pass main {PASSWORD}",
            "requirepass other",
        ]
        sentinel = await start_secure_redis(own, certificate, *watch, sentinel=True)
        url = f"rediss+sentinel://{LOGIN}@{sentinel}/main?ssl_ca_certs={certificate}&sentinel_password=other"
    deployment = await up(redis_url=url, amqp_url=broker.url)
    await eventually(lambda: metric(deployment, "salas_streams"), 1)
    await pica.play(*await pair(clients.on(deployment)))
    assert "s3cret" not in deployment.services[0].log()


async def test_a_wrong_password_or_an_unknown_certificate_is_named_in_the_log(
    own, broker, redis, certificate
):
    trusted = f"rediss://{LOGIN}@{redis}?ssl_ca_certs={certificate}"
    cases = [
        (trusted, broker.url.replace("s3cret", "s3cret-not"), "ACCESS_REFUSED"),
        (trusted, broker.tls_url, "CERTIFICATE_VERIFY_FAILED"),
        (trusted.replace("s3cret", "s3cret-not"), broker.url, "invalid username-password"),
        (f"rediss://{LOGIN}@{redis}", broker.url, "CERTIFICATE_VERIFY_FAILED"),
    ]
    timers = [Deployment(own, redis_url=case[0], amqp_url=case[1]).spawn("timer") for case in cases]
    for timer, (_, _, reason) in zip(timers, cases, strict=True):
        await eventually(lambda timer=timer, reason=reason: reason in timer.log(), timeout=60)
        assert await health(timer) == (200, 503)
        assert "s3cret" not in timer.log()


async def test_the_least_permissions_are_enough(clients, own, up, broker):
    redis_setup = await redis_topologies.managed(own)
    amqp_url = await brokers.add_narrow_user(broker, LOGIN)
    deployment = await up(**redis_setup.settings, amqp_url=amqp_url, prefix="salas")
    await pica.play(*await pair(clients.on(deployment)))
    await eventually(lambda: metric(deployment, "salas_matches_recorded_total"), 1)
    await admin(deployment.services[0], "rooms")
    assert "Redis does not tell how full it is" in deployment.services[0].log()
    assert await metric(deployment, "salas_dependency_failures_total") == 0


async def test_a_memory_alarm_is_named_and_is_an_outage_like_any_other(clients, up, broker):
    async def set_watermark(share):
        await brokers.control(broker, "set_vm_memory_high_watermark", share)

    deployment = await up(amqp_url=broker.url)
    host, guest = await pair(clients.on(deployment))
    await pica.start(host, guest)
    await set_watermark("0.0000001")
    await expect_readiness(deployment.services, ALARM.text)
    host.emit("guess", "5867")
    await set_watermark("0.6")
    await expect_first_guess(host, guest)
    await eventually(lambda: health(deployment.services[0]), (200, 200))
