"""Resources that are reserved together, or not at all."""

from typing import Any

from troupe import _core
from troupe._core import ObjectRef
from troupe._options import real, refuse
from troupe.exceptions import GetTimeoutError, InputError

# In the order of the core's `placement`.
STRATEGIES = ["PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"]

Amounts = dict[str, float]


class PlacementGroup:
    """Stays reserved while this, a copy, or a task or actor inside it lives."""

    def __init__(self, bundles: list[Amounts], reserved: ObjectRef[Any]) -> None:
        self.bundle_specs = bundles
        self.bundle_count = len(bundles)
        self._reserved: ObjectRef[Any] | None = reserved
        self._uses = [0] * len(bundles)

    def ready(self) -> ObjectRef[Any]:
        if self._reserved is None:
            raise InputError("this placement group has been removed")
        return self._reserved

    def wait(self, timeout_seconds: float = 30) -> bool:
        try:
            self.ready().result(timeout_seconds)
        except GetTimeoutError:
            return False
        return True

    def _bundle(self, index: int, needs: Amounts) -> Any:
        """With an index of -1, it is the one given out least often among those that are large enough."""
        if index == -1:
            fitting = [
                position
                for position, size in enumerate(self.bundle_specs)
                if all(amount <= size.get(name, 0) for name, amount in needs.items())
            ]
            if not fitting:
                raise InputError(f"no bundle of {self.bundle_specs} has room for {needs}")
            index = min(fitting, key=self._uses.__getitem__)
        if not 0 <= index < self.bundle_count:
            raise InputError(
                f"the placement group has {self.bundle_count} bundles, so none has index {index}"
            )
        self._uses[index] += 1
        return self.ready().result()[index]


def size_of(bundle: Amounts) -> dict[str, Any]:
    others = {name: real(amount) for name, amount in bundle.items()}
    cpus, gpus, memory = (others.pop(name, 0) for name in ("CPU", "GPU", "memory"))
    return {"cpus": cpus, "gpus": gpus, "memory_bytes": int(memory), "resources": others}


def placement_group(bundles: list[Amounts], strategy: str = "PACK", **others: Any) -> PlacementGroup:
    """Returns at once. Its `ready()` is pending until there is room for all the bundles."""
    refuse("placement_group", {name: given or None for name, given in others.items()})
    if strategy not in STRATEGIES:
        raise InputError(f"the strategy must be one of {', '.join(STRATEGIES)}, not {strategy!r}")
    reserved = _core.reserve([size_of(each) for each in bundles], {"strategy": STRATEGIES.index(strategy)})
    return PlacementGroup([dict(each) for each in bundles], reserved)


def remove_placement_group(placement_group: PlacementGroup) -> None:
    """Drops this reference. Its resources are free once the tasks and actors inside it have ended."""
    if placement_group._reserved is not None:
        placement_group._reserved.cancel()
    placement_group._reserved = None
