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
    """Of a name, a type of pyarrow's or NumPy's, or one of Python's."""
    if isinstance(kind, str) or type(kind).__module__.startswith("pyarrow"):
        return str(kind)
    return NAMES.get(kind) or np.dtype(kind).name
