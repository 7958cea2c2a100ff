"""Runs the tasks that rules have started. Rooms workers do so by default, and so does `salas tasks`.

service  takes tasks from their outboxes, tries each a few times, and sends its room the outcome
pool     the child processes in which they run
"""
