"""The rooms service: runs commands against rooms' rules, and keeps the rooms in Redis.

worker       takes batches from the bus, and hands each room's commands to its game's scheduler
scheduling   chooses which rooms run next and where, and loads and commits them
transaction  what commands do to one room at one instant. It does no I/O

`stream_server` carries messages to gateways, `health` follows heartbeats, `watchdog` times rules, `incidents`
logs what went wrong in rooms, and `set_aside` lists those rooms for the console.
"""
