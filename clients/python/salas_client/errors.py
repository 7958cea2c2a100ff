class Refusal(Exception):
    """The server said no, and nothing has changed."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message

    @property
    def is_temporary(self) -> bool:
        """It says nothing about the request, which may simply be made again later."""
        return self.code in ("event_rate", "waiting_commands")


class Interrupted(Exception):
    """The seat ended, or the request was cancelled, first. Such a send took effect once or not at all."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code

    def __str__(self) -> str:
        return f"No answer will come: {self.code}"


class Dropped(Exception):
    """The connection ended before a request was answered. It is repeated, so no caller sees this."""
