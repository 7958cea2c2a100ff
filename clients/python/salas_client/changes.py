"""Applies the steps of `salas:changes` to a view."""

from typing import Any


def apply(view: Any, steps: list[list[Any]]) -> None:
    for kind, (*path, key), *rest in steps:
        parent = view
        for each in path:
            parent = parent[each]
        if kind == "set":
            parent[key] = rest[0]
        elif kind == "delete":
            del parent[key]
        elif kind == "append":
            parent[key] += rest[0]
        else:
            start, count, items = rest
            parent[key][start : start + count] = items


def copy(value: Any) -> Any:
    """Of a value that JSON could hold, with lists in place of tuples. It is far quicker than `deepcopy`."""
    if isinstance(value, dict):
        return {key: copy(item) for key, item in value.items()}
    return [copy(item) for item in value] if isinstance(value, list | tuple) else value
