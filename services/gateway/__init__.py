"""Holds the sockets, and nothing that cannot be rebuilt."""
