"""Graphs from data frames, Arrow tables, datasets and files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

from troupe import _core, _options
from troupe.exceptions import InputError
from troupe.graph._arguments import is_edge_type
from troupe.graph._info import described
from troupe.graph._loading import CONVERSION, Place


@dataclass
class Table:
    """A table's rows, with the roles of the columns whose names do not tell."""

    rows: Any
    _: KW_ONLY
    id: str | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    created: str | None = None
    removed: str | None = None
    features: Sequence[str] | None = None


def core_rows(rows: Any) -> Any:
    from troupe.data import Dataset
    from troupe.data._batches import from_table, package_of

    if isinstance(rows, str | os.PathLike):
        return os.fspath(rows)
    if isinstance(rows, Dataset):
        _core.require_cluster()
        return rows._plan
    if package_of(rows) == "pandas" and hasattr(rows, "columns"):
        # An index with a name is data, such as the ids.
        has_data = any(name is not None and name not in rows.columns for name in rows.index.names)
        rows = rows.reset_index(drop=not has_data).rename(columns=str)
    elif hasattr(rows, "to_arrow"):
        rows = rows.to_arrow()
    if not (isinstance(rows, Mapping) or package_of(rows) in ("pandas", "pyarrow")):
        raise TypeError(
            "a table is a data frame, an Arrow table, a dict of columns, a dataset or a path, "
            f"not {rows!r:.60}"
        )
    return from_table(rows)


def core_table(given: Any, types: dict[str, str], is_of_edges: bool) -> _options.Options:
    table = given if isinstance(given, Table) else Table(given)
    roles = {each.name: getattr(table, each.name) for each in fields(table)[1:]}
    for role in ("id",) if is_of_edges else ("source", "target", "created", "removed"):
        if roles[role] is not None:
            raise InputError(f"a table of {'edges' if is_of_edges else 'nodes'} has no `{role}`")
    features = [table.features] if isinstance(table.features, str) else table.features
    return (
        roles
        | types
        | {"rows": core_rows(table.rows), "features": None if features is None else list(features)}
    )


def by_type(given: Any) -> list[tuple[Any, Any]]:
    """A list stands for several tables of one type."""
    tables = given.items() if isinstance(given, Mapping) else [] if given is None else [(None, given)]
    return [(key, each) for key, some in tables for each in (some if isinstance(some, list) else [some])]


def from_tables(folder: Place, nodes: Any = None, edges: Any = None, **options: Any) -> dict[str, Any]:
    """Converts a table for each type into a folder that `load` takes, and says what that holds.

    `nodes` maps each node type's name to its table, and `edges` each `(source type, name, target type)`. Each
    node type has ids of its own. A table in place of a mapping is read as `convert` reads an edge list.
    """
    chosen = _options.translated("from_tables", options, CONVERSION)
    node_tables, edge_tables = [], []
    for name, table in by_type(nodes):
        if not isinstance(name, str | None):
            raise InputError(f"a node type is a name, not {name!r:.60}")
        node_tables.append(core_table(table, {"type": name or ""}, False))
    for key, table in by_type(edges):
        if key is not None and not is_edge_type(key):
            raise InputError(f"an edge type is such as ('user', 'rates', 'film'), not {key!r:.60}")
        types = dict(zip(("source_type", "type", "target_type"), key or ("", "", ""), strict=True))
        edge_tables.append(core_table(table, types, True))
    return described(_core.graph_from_tables(os.fspath(folder), node_tables, edge_tables, chosen))
