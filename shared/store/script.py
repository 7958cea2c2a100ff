"""A Lua script, read from the `lua` folder of a package.

Its first line may give Redis its flags. Otherwise it may write, even to a full Redis: only writes can end a
match or close a room, and so free memory. One with `no-writes` also runs while Redis takes no writes.
"""

from hashlib import sha1
from importlib.resources import files


def _read(name: str, package: str) -> bytes:
    return files(package).joinpath("lua", f"{name}.lua").read_bytes()


_CLOCK = _read("clock", "shared.store")


class Script:
    def __init__(self, name: str, package: str = "shared.store") -> None:
        text = _read(name, package)
        flags, body = text.split(b"\n", 1) if text.startswith(b"#!") else (b"#!lua flags=allow-oom", text)
        self.source = flags + b"\n" + _CLOCK + body
        self.sha = sha1(self.source, usedforsecurity=False).hexdigest()
