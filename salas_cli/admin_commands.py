"""`salas admin`, with those of its commands that have modules of their own."""

from salas_cli.admin import app
from salas_cli.dump import dump
from salas_cli.restore import restored

admin = app
admin.command()(dump)
admin.command()(restored)
