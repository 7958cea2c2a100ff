"""Tells apart the reasons for which RabbitMQ cannot be used."""

from aiormq import exceptions

from shared.health import Cause

UNREACHABLE = Cause("unreachable", "cannot reach RabbitMQ")
SILENT = Cause("silent", "RabbitMQ does not answer")
ALARM = Cause("alarm", "RabbitMQ has a memory or disk alarm, and blocks publishers")
PASSWORD = Cause("password", "RabbitMQ refuses the user name or password")
PERMISSION = Cause("permission", "RabbitMQ withholds a virtual host or a permission that Salas needs")
QUEUE = Cause("queue", "a RabbitMQ queue is missing, or is not of the type in SALAS_QUEUE_TYPE")
ALL = (UNREACHABLE, SILENT, ALARM, PASSWORD, PERMISSION, QUEUE)


class Silence(Exception):
    """The connection is open, or is being opened, and nothing comes back."""


def cause_of(error: BaseException) -> Cause:
    match error:
        case Silence():
            return SILENT
        case exceptions.ProbableAuthenticationError():
            return PASSWORD
        case exceptions.ChannelAccessRefused() | exceptions.ConnectionNotAllowed():
            return PERMISSION
        # A virtual host that is missing or withheld. For this, aiormq has no class and drops the code.
        case exceptions.InvalidFrameError() if "Connection.OpenOk" in str(error):
            return PERMISSION
        case exceptions.ChannelNotFoundEntity() | exceptions.ChannelPreconditionFailed():
            return QUEUE
    return UNREACHABLE
