"""Redis, the only truth."""

from shared.store.client import Script, Store, StoreError
from shared.store.keys import Keys

__all__ = ["Keys", "Script", "Store", "StoreError"]
