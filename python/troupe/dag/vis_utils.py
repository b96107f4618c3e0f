"""The methods of nodes as functions, and the drawing that Ray 2.0's manual taught."""

from troupe._drawing import Drawable
from troupe.dag._nodes import DAGNode

to_dot = Drawable.to_dot
plot = Drawable.plot
optimize = DAGNode.optimize
compile = DAGNode.compile


class Dot:
    def __init__(self, text: str) -> None:
        self._text = text

    def to_string(self) -> str:
        return self._text

    __str__ = to_string


def _dag_to_dot(dag: Drawable) -> Dot:
    return Dot(dag.to_dot())
