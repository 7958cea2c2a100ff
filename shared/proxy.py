"""The proxy for an outgoing request, from HTTPS_PROXY, HTTP_PROXY and NO_PROXY.

aiohttp's `trust_env` reads those too, but it also sends the receiver a password from ~/.netrc, and it goes
around a proxy whose own address is https.
"""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def proxy_for(url: str) -> str | None:
    address = urlsplit(url)
    proxy = getproxies().get(address.scheme, "").strip()
    if not proxy or proxy_bypass(address.netloc.rpartition("@")[2]):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
