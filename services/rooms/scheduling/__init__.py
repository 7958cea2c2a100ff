"""Which rooms run next, and where.

scheduler  chooses them, and moves a slow one aside by its `budget`; it has two `work_queue`s
pipeline   load (or take from the `cache`), decide, commit, publish
executors  where transactions run: in this process, or in a child
"""
