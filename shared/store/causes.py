"""Tells apart the reasons for which a call to Redis fails."""

from redis import exceptions

from shared.health import Cause

UNREACHABLE = Cause("unreachable", "cannot reach Redis")
SILENT = Cause("silent", "Redis does not answer")
FULL = Cause("full", "Redis is full")
LOADING = Cause("loading", "Redis is loading its data")
READ_ONLY = Cause("read_only", "Redis is a read-only replica")
REPLICAS = Cause("replicas", "Redis is short of replicas")
DISK = Cause("disk", "Redis cannot write to its disk")
PASSWORD = Cause("password", "Redis refuses the user name or password")
PERMISSION = Cause("permission", "Redis withholds a command or a key that Salas needs")
CLUSTER = Cause(
    "cluster", "Redis is a Cluster, so SALAS_REDIS_URL must begin with redis+cluster:// or rediss+cluster://"
)
NOT_A_CLUSTER = Cause("not_a_cluster", "Redis is not a Cluster, so leave +cluster out of SALAS_REDIS_URL")
NO_SLOTS = Cause(
    "no_slots",
    "Redis withholds CLUSTER SLOTS, which a +cluster URL needs: allow it, or use a Redis that is not sharded",
)
TOO_OLD = Cause("too_old", "Redis is too old: Salas needs Redis 7 or later, or Valkey")
ERROR = Cause("error", "Redis answers with an error")
WRONG_SERVER = (CLUSTER, NOT_A_CLUSTER, NO_SLOTS, TOO_OLD)
"""Waiting cures none of these."""
ALL = (
    UNREACHABLE,
    SILENT,
    FULL,
    LOADING,
    READ_ONLY,
    REPLICAS,
    DISK,
    PASSWORD,
    PERMISSION,
    *WRONG_SERVER,
    ERROR,
)


class TooFewReplicas(exceptions.RedisError):
    """Replicas that are waited for have not confirmed a write."""


_BY_TYPE = (
    (exceptions.OutOfMemoryError, FULL),
    (exceptions.BusyLoadingError, LOADING),
    (exceptions.ReadOnlyError | exceptions.MasterDownError, READ_ONLY),
    (TooFewReplicas, REPLICAS),
    (exceptions.AuthenticationError, PASSWORD),
    (exceptions.NoPermissionError, PERMISSION),
    (exceptions.ClusterDownError, UNREACHABLE),
    (exceptions.TimeoutError, SILENT),
)
# redis-py has no class for these.
_BY_CODE = {"NOREPLICAS": REPLICAS, "MISCONF": DISK}
# Redis gives all of these the code ERR, so only their words tell them apart.
_BY_TEXT = (
    ("not allowed in cluster mode", CLUSTER),
    ("cluster support disabled", NOT_A_CLUSTER),
    ("unexpected symbol near '#'", TOO_OLD),  # It has taken a script's flags for Lua.
    ("ACL failure", PERMISSION),
    ("The user executing the script", PERMISSION),
    ("unknown command", PERMISSION),
    ("command called from script", PERMISSION),
)


def cause_of(error: BaseException, *, cluster: bool) -> Cause:
    """`cluster` says whether the client takes the server for a Cluster."""
    if not cluster and isinstance(error, exceptions.ClusterCrossSlotError | exceptions.MovedError):
        return CLUSTER
    for kind, cause in _BY_TYPE:
        if isinstance(error, kind):
            return cause
    if isinstance(error, exceptions.ResponseError):
        by_text = (cause for text, cause in _BY_TEXT if text in str(error))
        return _BY_CODE.get(error.status_code or "") or next(by_text, ERROR)
    # The Cluster's client wraps whatever kept it from reading the map of slots.
    if error.__cause__:
        return cause_of(error.__cause__, cluster=cluster)
    refusal = error.__context__
    if isinstance(error, exceptions.RedisClusterException) and isinstance(refusal, exceptions.ResponseError):
        return NOT_A_CLUSTER if cause_of(refusal, cluster=True) is NOT_A_CLUSTER else NO_SLOTS
    return UNREACHABLE
