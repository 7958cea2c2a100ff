"""The processes of Salas. Internal: only the `salas` command is public."""
