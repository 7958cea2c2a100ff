"""Where history is kept: in a database if the operator has set one, and otherwise in Redis.

base           what the recorder and the queries need of a store
redis_history  that, on the hash and the index of `redis_store`
sql_history    that, on a `database`, with `sql_reads` and `sql_writes` over its `tables`
"""

from random import Random

from services.history.stores.base import History
from services.history.stores.redis_history import RedisHistory
from shared.settings import Settings
from shared.store import Store


def open_history(settings: Settings, store: Store, random: Random) -> History:
    if not settings.has_database:
        return RedisHistory(settings, store, random)
    # Only a process that uses SQLAlchemy pays for loading it.
    from services.history.stores.sql_history import SqlHistory

    return SqlHistory(settings, store, random)
