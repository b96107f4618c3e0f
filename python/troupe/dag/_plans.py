"""DAGs after their passes."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from troupe import _core, _options
from troupe._drawing import Drawable, Report
from troupe.exceptions import InputError

if TYPE_CHECKING:
    from troupe.dag._nodes import DAGNode
    from troupe.dag._reach import Reach


class Plan(Drawable):
    """What `optimize` and `compile` give. Options that come into force later do not change it."""

    def __init__(self, plan: _core.Plan, root: "DAGNode") -> None:
        reach = root._reached()
        reach.claim(root)
        self._parts: tuple[_core.Plan, DAGNode, Reach] | None = plan, root, reach

    def execute(self, *args: Any, **kwargs: Any) -> Any:
        plan, root, reach = self._checked()
        return root._results(plan.execute(reach.values(root, args, kwargs)))

    async def execute_async(self, *args: Any, **kwargs: Any) -> Any:
        """Like `execute`, whose refs can be awaited, but a full plan does not hold up the event loop."""
        import asyncio

        return await asyncio.to_thread(self.execute, *args, **kwargs)

    def visualize(
        self,
        filename: str = "compiled_graph",
        format: str = "png",
        view: bool = False,
        channel_details: bool = False,
    ) -> str:
        """Draws the plan into `filename.format`, and returns its DOT text. `ascii` gives the report."""
        if format == "ascii":
            return str(self.report())
        self.plot(f"{filename}.{format}")
        return self.to_dot()

    def report(self) -> Report:
        return Report(*self._subject().report())

    def check(self, *args: Any, **kwargs: Any) -> Report:
        """Executes the graph as bound and after each pass. `culprit` is the first to change the result."""
        plan, root, reach = self._checked()
        return Report(*plan.check(reach.values(root, args, kwargs)))

    def teardown(self, kill_actors: bool = False) -> None:
        """Lets go of its workers and links now. Executions under way finish."""
        if kill_actors:
            _options.notice("kill_actors", "an actor ends with its last handle, or by kill")
        self._parts = None

    def _subject(self) -> _core.Plan:
        return self._checked()[0]

    def _checked(self) -> tuple[_core.Plan, "DAGNode", "Reach"]:
        if self._parts is None:
            raise InputError("this plan has been torn down")
        return self._parts


@contextlib.contextmanager
def optimizer_options(*, disable: Sequence[str] = ()) -> Iterator[None]:
    """Inside the block, this thread's DAGs go without those passes. `all` stands for every one."""
    scope = _core.OptimizeScope()
    scope.enter([disable] if isinstance(disable, str) else list(disable))
    try:
        yield
    finally:
        scope.exit()
