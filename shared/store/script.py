"""A Lua script, read from the `lua` folder of a package."""

from hashlib import sha1
from importlib.resources import files


def _read(name: str, package: str) -> bytes:
    return files(package).joinpath("lua", f"{name}.lua").read_bytes()


_PAST_MAXMEMORY = _read("past_maxmemory", "shared.store")


class Script:
    def __init__(self, name: str, package: str = "shared.store") -> None:
        self.source = _read(name, package)
        self.sha = sha1(self.source, usedforsecurity=False).hexdigest()

    @property
    def source_past_maxmemory(self) -> bytes:
        """The same script in a form that a full Redis does not refuse."""
        return _PAST_MAXMEMORY + self.source
