"""The limit on open files, which in many shells and containers would stop a process at 1,000 sockets."""

import resource
from contextlib import suppress


def raise_limit() -> int:
    """Raise this process's limit as far as it may go, and return it."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS has a lower ceiling than the one it reports.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
