"""Replicas that each hold a few of many models. A model's calls go to one replica while it has room."""

import asyncio
import functools
import inspect
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Any

from troupe import _context
from troupe.exceptions import InputError


def get_multiplexed_model_id() -> str:
    """From the header `serve_multiplexed_model_id`, or the handle's option. Empty without either."""
    return str(_context.current().get("model", ""))


class Models:
    def __init__(self, load: Callable[[str], Awaitable[Any]], count_max: int) -> None:
        self.load = load
        self.count_max = count_max
        self.loaded: OrderedDict[str, Any] = OrderedDict()
        self.loading = asyncio.Lock()

    async def get(self, name: str) -> Any:
        if name not in self.loaded:
            async with self.loading:
                if name not in self.loaded:
                    if len(self.loaded) == self.count_max:
                        await self.unload_oldest()
                    self.loaded[name] = await self.load(name)
        self.loaded.move_to_end(name)
        return self.loaded[name]

    async def unload_oldest(self) -> None:
        _, model = self.loaded.popitem(last=False)
        if inspect.iscoroutinefunction(destructor := getattr(model, "__del__", None)):
            await destructor()


def multiplexed(func: Any = None, max_num_models_per_replica: int = 3) -> Any:
    """For an `async` function or method that loads a model by name. The least recently used goes."""
    if max_num_models_per_replica < 1 and max_num_models_per_replica != -1:
        raise InputError("max_num_models_per_replica must be 1 or more, or -1 for any number")
    if func is None:
        return functools.partial(multiplexed, max_num_models_per_replica=max_num_models_per_replica)
    if not inspect.iscoroutinefunction(func):
        raise TypeError("serve.multiplexed needs an `async def` that takes a model's name")
    slot = f"_models_of_{func.__name__}"

    @functools.wraps(func)
    async def cached(*args: Any) -> Any:
        *instance, name = args
        if not isinstance(name, str) or not name:
            raise InputError(f"a model's name is text that is not empty, unlike {name!r:.60}")
        home = vars(instance[0] if instance else func)
        if slot not in home:
            home[slot] = Models(functools.partial(func, *instance), max_num_models_per_replica)
        return await home[slot].get(name)

    return cached
