"""The `salas` command."""
