"""The rooms service: runs commands against rooms' rules, and keeps the rooms in Redis.

worker       the loop: load, decide, commit, publish. The only file with I/O
commands     what each command does to a room; `joins` has Join and Resume
transaction  one room while its commands are applied
seats        which connection holds which seat, and the memory of commands
commit       turns a transaction into one write; `log` and `schedule` do parts of that
"""
