"""`salas admin restored`: checks a restore."""

import asyncio

from salas_cli.assemble import real_store
from salas_cli.flags import with_locations
from shared import logs
from shared.errors import StartupError
from shared.settings import Settings
from shared.store import StoreError


@with_locations
def restored(settings: Settings) -> None:
    """Check that Redis has loaded a backup. Run it before the services start."""

    async def is_loaded() -> bool:
        store = real_store(settings)
        try:
            await store.probe()
            return bool(await store.client.exists(store.keys.heartbeats))
        except StoreError as error:
            raise StartupError(str(error)) from None
        finally:
            await store.client.aclose()

    logs.configure(settings.model_copy(update={"log_level": "error"}), "admin")
    if not asyncio.run(is_loaded()):
        raise StartupError(
            f"Redis holds nothing under the prefix {settings.prefix}, so it has not loaded the backup, or "
            "SALAS_PREFIX is another. It ignores a dump.rdb while appendonly is on"
        )
    print("Redis holds the backup. Players go on from it.")
