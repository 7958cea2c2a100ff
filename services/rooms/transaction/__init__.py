"""What commands do to one room at one instant. No I/O.

decide    from stored rooms and their commands to writes, with one transaction for each `room`
commands  what each command does, with `joins`, `sends`, `backend`, `wakes` and `quarantine`
seats     ties seats to connections
commit    turns a transaction into one write; `log`, `schedule` and `outboxes` do parts of that
"""
