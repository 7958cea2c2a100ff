"""What commands do to one room at one instant. No I/O.

decide    from stored rooms and their commands to writes, with one transaction for each `room`
commands  what each command does, with `attach`, `sends`, `backend`, `wakes` and `quarantine`
seats     ties seats to connections
repeats   drops a command that has run before
deadlines says when a deadline counts, and puts it off
views     says who is sent a view, and when
faults    keeps what it takes to replay a rule that has failed
commit    turns a transaction into one write, with `log`, `journal`, `schedule` and `outboxes`, and `updates`
"""
