"""Types as users name them."""

import datetime
from typing import Any

import numpy as np

NAMES: dict[Any, str] = {
    str: "string",
    bytes: "binary",
    datetime.date: "date32",
    datetime.datetime: "timestamp[us]",
}


def type_name(kind: Any) -> str:
    """Accepts a name, or a pyarrow, NumPy or Python type."""
    if type(kind).__name__ == "DictionaryType":
        return f"dictionary<{type_name(kind.value_type)}>"
    if isinstance(kind, str) or type(kind).__module__.startswith("pyarrow"):
        return str(kind)
    return NAMES.get(kind) or np.dtype(kind).name
