"""How a replica begins and ends, and what it knows of itself."""

import dataclasses
import inspect
import logging
import sys
from collections.abc import Callable
from typing import Any

from troupe import _core, _shutdown, _workers
from troupe._options import Options
from troupe.dag._nodes import Hole, replaced
from troupe.exceptions import TroupeError
from troupe.serve._lookup import constructing


@dataclasses.dataclass
class ReplicaContext:
    app_name: str
    deployment: str
    replica_tag: str
    servable_object: Any = None

    @property
    def replica_id(self) -> str:
        return self.replica_tag


own: ReplicaContext | None = None


def get_replica_context() -> ReplicaContext:
    if own is None:
        raise TroupeError("only a replica of a deployment has a replica's context")
    return own


def start_logging(config: Options) -> None:
    """Ray's programs write to this logger, and expect to see it."""
    logger = logging.getLogger("ray.serve")
    logger.setLevel(config.get("log_level", "INFO"))
    logger.propagate = False
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.handlers[0].setFormatter(
            logging.Formatter("%(levelname)s %(asctime)s %(filename)s:%(lineno)d %(message)s")
        )


async def wind_down(replica: Any) -> None:
    if exchanges := sys.modules.get("troupe.serve._exchanges"):
        await exchanges.finish_background_work()
    if lifespan := getattr(replica, "__dict__", {}).get("_troupe_lifespan"):
        await lifespan.go_through("shutdown")
    # Python would not await it, nor call it while the application refers to the instance.
    if inspect.ismethod(destructor := getattr(replica, "__del__", None)):
        type(replica).__del__ = lambda _: None
        if inspect.isawaitable(result := destructor()):
            await result


def shut_down(replica: Any) -> Any:
    from troupe import _event_loop

    return (
        wind_down(replica)
        if _workers.is_async(type(replica)) or _workers.is_async(replica)
        else _event_loop.run(wind_down, [replica], None)
    )


@dataclasses.dataclass
class Constructor:
    """Makes a replica: a configured instance of a class, or the function itself."""

    code: Callable[..., Any]
    name: str
    user_config: Any
    logging: Options
    template: Any = None
    """The arguments, if there are handles inside them. The call then gives only those."""

    @property
    def _troupe_is_async(self) -> bool:
        return _workers.is_async(self.code)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        global own
        own = ReplicaContext(_core.this_application(), self.name, _core.own_call()["worker"], self.code)
        start_logging(self.logging)
        _shutdown.hooks[:] = [shut_down]
        if not isinstance(self.code, type):
            return self.code
        if self.template:
            args, kwargs = replaced(self.template, Hole, lambda hole, handles=args: handles[hole.index])  # type: ignore[misc]
        if self._troupe_is_async:
            return self.construct_on_loop(args, kwargs)
        with constructing():
            instance = own.servable_object = self.code(*args, **kwargs)
        if self.user_config is not None:
            instance.reconfigure(self.user_config)
        return instance

    async def construct_on_loop(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        from troupe import _event_loop  # Importing it starts the loop.

        with constructing():
            instance = get_replica_context().servable_object = await _event_loop.construct(
                self.code, *args, **kwargs
            )
            if hasattr(type(instance), "_troupe_start"):
                await instance._troupe_start()
        _event_loop.blocking.add(id(instance))
        if self.user_config is not None and inspect.isawaitable(
            result := instance.reconfigure(self.user_config)
        ):
            await result
        return instance
