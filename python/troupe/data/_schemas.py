"""The names and types of a dataset's columns."""

from collections.abc import Iterator
from typing import Any

from troupe._core import Batch
from troupe.data._batches import from_arrow, packed, to_arrow, unpacked
from troupe.data._cells import arrow_array_of, pyarrow


class Types(list[Any]):
    """pyarrow's types, with `object` for whole values. It also equals the list of troupe's names for them."""

    def __init__(self, types: list[Any], names: list[str]) -> None:
        super().__init__(types)
        self._names = names

    def __eq__(self, other: object) -> bool:
        is_text = isinstance(other, list) and all(isinstance(each, str) for each in other)
        return (is_text and self._names == other) or super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other


class Schema:
    """Unpacks as `names, types`."""

    def __init__(self, base_schema: Any) -> None:
        rows = base_schema if isinstance(base_schema, Batch) else from_arrow(base_schema.empty_table())
        columns = rows.slice(0, 0).columns()
        self.names = list(columns)
        self._type_names = [each.type for each in columns.values()]
        self._no_rows = Batch(columns)

    @property
    def types(self) -> Types:
        columns = self._no_rows.columns().values()
        return Types(
            [object if each.type == "value" else arrow_array_of(each).type for each in columns],
            self._type_names,
        )

    @property
    def base_schema(self) -> Any:
        """As pyarrow's."""
        return to_arrow(self._no_rows).schema if self.names else pyarrow().schema([])

    def __iter__(self) -> Iterator[list[Any]]:
        return iter((self.names, self.types))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema | tuple) and tuple(self) == tuple(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return schema_of, (packed(self._no_rows),)

    def __repr__(self) -> str:
        lines = [("Column", "Type"), ("------", "----"), *zip(self.names, self._type_names, strict=True)]
        width = max(len(name) for name, _ in lines)
        return "\n".join(f"{name:{width}}  {kind}" for name, kind in lines)


def schema_of(columns: dict[str, Any]) -> Schema:
    return Schema(unpacked(columns))
