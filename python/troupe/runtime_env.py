"""`runtime_env` as a class."""

from typing import Any

from troupe import _environments


class RuntimeEnv(dict[str, Any]):
    """A dict whose fields have been checked."""

    def __init__(self, **fields: Any) -> None:
        _environments.checked(fields)
        super().__init__({name: each for name, each in fields.items() if each is not None})

    def env_vars(self) -> dict[str, str]:
        return dict(self.get("env_vars", {}))

    def to_dict(self) -> dict[str, Any]:
        return dict(self)


RuntimeEnvConfig = dict
