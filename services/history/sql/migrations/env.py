"""Alembic runs this, on the connection and inside the transaction that `database` has opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="salas_schema_version")
context.run_migrations()
