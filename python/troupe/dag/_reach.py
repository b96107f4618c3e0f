"""What a root runs: the nodes that it depends on, and the calls bound before them on the same actors."""

from typing import TYPE_CHECKING, Any

from troupe.dag._inputs import Inputs
from troupe.exceptions import InputError

if TYPE_CHECKING:
    from troupe.dag._nodes import DAGNode


class Reach:
    """Ray makes a bound actor anew for each execution, and repeats every call bound earlier on it.

    Here the actor lives on, so an earlier call that another root has run, or has made a plan of, is left out.
    """

    generation = 0
    """Grows with each `after`, which may change what any root reaches."""

    def __init__(self, root: "DAGNode", before: "Reach | None" = None, *, adds_calls: bool = True) -> None:
        self.inputs: Inputs | None = root._inputs
        self.used = 0
        self.has_run = False
        self._generation = Reach.generation
        self._previous: dict[int, DAGNode] = {}
        self._reached: list[DAGNode] = []

        kept = before._previous if before and before.has_run else {}
        pairs = []
        seen = {id(root)}
        waiting = [root]
        while waiting:
            node = waiting.pop()
            self.inputs = self.inputs or node._inputs
            self.used |= node._used
            sources = node._sources
            if adds_calls and (earlier := kept.get(id(node)) or self._call_before(node)):
                self._previous[id(node)] = earlier
                pairs.append((node._node, earlier._node))
                sources = [*sources, earlier]
            for source in sources:
                if id(source) not in seen:
                    seen.add(id(source))
                    waiting.append(source)
                    self._reached.append(source)
        root._node.set_previous_calls(pairs)

    def _call_before(self, node: "DAGNode") -> "DAGNode | None":
        earlier = node._previous_call
        # A call that reads another InputNode belongs to another DAG.
        while earlier and self.inputs and earlier._inputs not in (None, self.inputs):
            earlier = earlier._previous_call
        return None if earlier is None or earlier._has_run else earlier

    def is_final(self) -> bool:
        return self.has_run and self._generation == Reach.generation

    def values(self, root: "DAGNode", args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        if root._streams:
            raise InputError("a bound generator can only be served: to read it here, use remote")
        try:
            return self.inputs.values(self.used, args, kwargs) if self.inputs else []
        except InputError as refusal:
            if any(each._inputs for each in self._previous.values()):
                refusal.add_note(
                    "A call that was bound earlier on the same actor runs first, and reads the input."
                )
            raise

    def start(self, root: "DAGNode", args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """Like `values`, and also records that the root's calls have run."""
        values = self.values(root, args, kwargs)
        if not self.has_run:
            self.claim(root)
        return values

    def claim(self, root: "DAGNode") -> None:
        """From now on, other roots leave these calls to this one."""
        self.has_run = True
        for node in (root, *self._reached):
            node._has_run, node._previous_call = True, None
            # Otherwise the actor would keep alive all that its last call depends on.
            if node._actor and (actor := node._actor()) is not None and actor._last_call is node:
                actor._last_call = None
