"""Options as classes. Each is a dict, and is checked where it is used."""

import enum
from typing import Any


class Config(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"this {type(self).__name__} has no {name!r}")
        return self[name]

    def __setattr__(self, name: str, given: Any) -> None:
        self[name] = given


class AutoscalingConfig(Config):
    pass


class HTTPOptions(Config):
    pass


class ProxyLocation(enum.StrEnum):
    Disabled = "Disabled"
    HeadOnly = "HeadOnly"
    EveryNode = "EveryNode"
