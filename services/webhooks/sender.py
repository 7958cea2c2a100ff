"""Posts webhooks until the receiver has taken each. Any number of senders may run, and any may die."""

import asyncio
import contextlib
import time
from random import Random

import aiohttp
import structlog
from prometheus_client import Counter, Gauge

from services.webhooks import signature
from services.webhooks.endpoint import GONE, Endpoint, pause_asked
from shared import tracing
from shared.proxy import proxy_for
from shared.settings import Settings
from shared.store import Store, StoreError
from shared.store.outbox import Claimed, Outbox
from shared.store.records import Webhook, decode_work

IN_FLIGHT = 32
TIMEOUT_SECONDS = 20
"""Standard Webhooks recommends 15 to 30."""
CLAIM_MS = (TIMEOUT_SECONDS + 5) * 1000
POLL_SECONDS = 0.2
LONGEST_PAUSE_SECONDS = 2
"""While every attempt fails, a sender slows down to one batch in this time, however many webhooks wait."""
SHORTEST_RETRY_MS, LONGEST_RETRY_MS = 1000, 300_000
GIVE_UP_MS = 7 * 86_400_000
GONE_TEXT = "HTTP 410, so none is sent until you run `salas admin retry all` or change the address"

ATTEMPTS = Counter("salas_webhook_attempts_total", "Attempts to deliver a webhook.", ["outcome"])
DROPPED = Counter("salas_webhooks_dropped_total", "Webhooks given up after a week.")
BACKLOG = Gauge("salas_webhook_backlog", "Webhooks that have yet to be delivered, in the whole deployment.")
STOPPED = Gauge("salas_webhooks_stopped", "1 from the receiver's 410 until an operator resumes webhooks.")
for _outcome in ("delivered", "refused", "timeout", "unreachable"):
    ATTEMPTS.labels(_outcome)

log = structlog.get_logger()


def retry_ms(age_ms: int, random: Random) -> int:
    """About half the webhook's age, which makes for an exponential backoff with no count of attempts."""
    return round(min(max(age_ms / 2, SHORTEST_RETRY_MS), LONGEST_RETRY_MS) * random.uniform(0.8, 1))


class WebhookSender:
    def __init__(self, settings: Settings, store: Store, random: Random) -> None:
        assert settings.webhook_url
        self._url = settings.webhook_url
        self._proxy = proxy_for(self._url)
        self._keys = signature.read_secrets(settings.webhook_secret)
        self._endpoint = Endpoint(store, self._url)
        self._outbox = Outbox(store, store.keys.webhooks)
        self._random = random
        self.last_failure = ""
        self._failures = 0
        """Since the last success."""
        self._is_stopped = False

    async def run(self) -> None:
        timeout, sending = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS), set[asyncio.Task[None]]()
        async with aiohttp.ClientSession(
            timeout=timeout, cookie_jar=aiohttp.DummyCookieJar(), proxy=self._proxy
        ) as session:
            while True:
                claimed = []
                with contextlib.suppress(StoreError):
                    pause = await self._endpoint.renew()
                    self._report_stop(pause == GONE)
                    claimed = await self._outbox.claim(0 if pause else IN_FLIGHT - len(sending), CLAIM_MS)
                    BACKLOG.set(self._outbox.length)
                for each in claimed:
                    if webhook := decode_work(each.entry, Webhook):
                        sending.add(task := asyncio.create_task(self._deliver(session, each, webhook)))
                        task.add_done_callback(sending.discard)
                if self._failures > IN_FLIGHT:
                    await asyncio.sleep(LONGEST_PAUSE_SECONDS)
                elif len(sending) <= IN_FLIGHT // 2:
                    await asyncio.sleep(POLL_SECONDS)
                while len(sending) > IN_FLIGHT // 2:
                    await asyncio.wait(sending, return_when=asyncio.FIRST_COMPLETED)

    async def _deliver(self, session: aiohttp.ClientSession, claimed: Claimed, webhook: Webhook) -> None:
        span = tracing.start("webhook", webhook.trace, webhook=webhook.id)
        outcome, reason, pause = await self._post(session, webhook, span.traceparent)
        span.end(outcome=outcome)
        self._report(outcome, reason)
        with contextlib.suppress(StoreError):
            if pause:
                await self._endpoint.pause(pause)
            if outcome == "delivered":
                await self._outbox.remove([claimed])
            elif (age_ms := claimed.at - webhook.created) < GIVE_UP_MS or pause == GONE:
                await self._outbox.put_off([claimed], retry_ms(age_ms, self._random))
            else:
                await self._outbox.remove([claimed])
                DROPPED.inc()
                log.error("gave up on a webhook", cause="webhook", id=webhook.id, reason=reason)

    async def _post(
        self, session: aiohttp.ClientSession, webhook: Webhook, trace: str
    ) -> tuple[str, str, int]:
        """The outcome, its reason, and the pause asked for. None quotes the address, which may be secret."""
        body = webhook.body
        headers = signature.headers(self._keys, webhook.id, int(time.time()), body)
        headers |= {"Content-Type": "application/json"} | ({"traceparent": trace} if trace else {})
        try:
            async with session.post(self._url, data=body, headers=headers, allow_redirects=False) as response:
                reason = f"HTTP {response.status}"
                if 200 <= response.status < 300:
                    return "delivered", reason, 0
                return "refused", reason, pause_asked(response.status, response.headers)
        except TimeoutError:
            return "timeout", f"no answer in {TIMEOUT_SECONDS} s", 0
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return "unreachable", type(error).__name__, 0

    def _report_stop(self, is_stopped: bool) -> None:
        """Every sender tells of it, also one that has started since."""
        STOPPED.set(is_stopped)
        if is_stopped:
            self.last_failure = GONE_TEXT
            if not self._is_stopped:
                log.error(f"the receiver of webhooks answered {GONE_TEXT}", cause="webhook")
        self._is_stopped = is_stopped

    def _report(self, outcome: str, reason: str) -> None:
        ATTEMPTS.labels(outcome).inc()
        if outcome != "delivered":
            self.last_failure = f"{outcome}, {reason}"
        if outcome != "delivered" and not self._failures:
            log.warning("a webhook was not delivered, and will be sent again", cause="webhook", reason=reason)
        self._failures = 0 if outcome == "delivered" else self._failures + 1
