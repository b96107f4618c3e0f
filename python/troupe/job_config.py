"""Another way to give `init` its options."""

from typing import Any

from troupe import _options

OTHERS = _options.ignored("code_search_path", "jvm_options", "metadata", "_client_job", "_py_driver_sys_path")


class JobConfig:
    def __init__(
        self, *, runtime_env: dict[str, Any] | None = None, ray_namespace: str | None = None, **others: Any
    ) -> None:
        _options.translated("JobConfig", others, OTHERS, ("runtime_env", "ray_namespace"))
        self.runtime_env = runtime_env
        self.ray_namespace = ray_namespace
