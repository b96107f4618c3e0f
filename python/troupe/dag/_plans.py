"""DAGs after their passes."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from troupe import _core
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

    def report(self) -> Report:
        return Report(*self._subject().report())

    def check(self, *args: Any, **kwargs: Any) -> Report:
        """Executes the graph as bound and after each pass. `culprit` is the first to change the result."""
        plan, root, reach = self._checked()
        return Report(*plan.check(reach.values(root, args, kwargs)))

    def teardown(self) -> None:
        """Lets go of its workers and links now. Executions under way finish."""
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
