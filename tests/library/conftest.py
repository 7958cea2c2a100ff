import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.recovery.proxy import TcpProxy
from tests.support.library import TALLY, Library, Rejected
from tests.support.python_library import PythonLibrary

SETTINGS = {"game": [TALLY], "rate_limits": "off", "drain_seconds": 0}


@pytest.fixture(scope="module")
async def node():
    async with Library() as library:
        yield library


def pytest_generate_tests(metafunc):
    """A scenario tests both libraries, unless it needs what only a browser has."""
    if "library" in metafunc.fixturenames:
        is_js = metafunc.definition.get_closest_marker("js") or "browser" in metafunc.fixturenames
        metafunc.parametrize("language", ["js"] if is_js else ["js", "python"])


@pytest.fixture
async def library(node, language):
    if language == "js":
        yield node
        node.close_all()
    else:
        loop, failures = asyncio.get_running_loop(), []
        loop.set_exception_handler(lambda _, context: failures.append(context))
        yield (library := PythonLibrary())
        await library.close_all()
        loop.set_exception_handler(None)
        assert [each for each in failures if not isinstance(each.get("exception"), Rejected)] == []


@pytest.fixture
async def proxy_to():
    """Makes a `TcpProxy` in front of a server, whose `url` is for HTTP."""
    async with AsyncExitStack() as stack:

        async def proxy_to(server):
            proxy = await stack.enter_async_context(TcpProxy(server.port))
            proxy.url, proxy.traffic = f"http://127.0.0.1:{proxy.port}", bytearray()
            return proxy

        yield proxy_to
