"""The servers that Salas is compared with."""
