"""A `database`, which is `postgresql` or SQLite, with the `reads` and `writes` of its `tables`."""
