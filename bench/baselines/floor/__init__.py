"""The least that Salas's design can cost in Python, on the same libraries.

It does a move's steady work, and has no repair, isolation or lifecycle. It is a yardstick, and serves nobody.
"""
