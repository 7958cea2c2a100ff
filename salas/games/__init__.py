"""The built-in games. Each module or package here has a `game`."""
