"""Salas against two Node.js servers, under one driver. Run it with `python -m bench`."""
