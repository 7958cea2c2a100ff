"""Redis, the only truth."""

from shared.store.client import Store, StoreError
from shared.store.keys import Keys
from shared.store.script import Script

__all__ = ["Keys", "Script", "Store", "StoreError"]
