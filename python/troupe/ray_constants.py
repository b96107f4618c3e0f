"""Modin passes this to `init` when it joins a cluster, which ignores it."""

REDIS_DEFAULT_PASSWORD = ""
