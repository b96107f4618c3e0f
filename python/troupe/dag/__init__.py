"""Bound calls as a graph that can be executed, optimised, compiled and drawn."""

from troupe._missing import refuser
from troupe.dag import input_node, output_node, vis_utils
from troupe.dag._nodes import (
    PARENT_CLASS_NODE_KEY,
    PREV_CLASS_METHOD_CALL_KEY,
    ClassNode,
    DAGNode,
    InputNode,
    MultiOutputNode,
    constant,
    continuation,
)
from troupe.dag._plans import Plan, optimizer_options
from troupe.dag.vis_utils import compile, optimize, plot, to_dot

__all__ = [
    "PARENT_CLASS_NODE_KEY",
    "PREV_CLASS_METHOD_CALL_KEY",
    "ClassNode",
    "DAGNode",
    "InputNode",
    "MultiOutputNode",
    "Plan",
    "compile",
    "constant",
    "continuation",
    "input_node",
    "optimize",
    "optimizer_options",
    "output_node",
    "plot",
    "to_dot",
    "vis_utils",
]

__getattr__ = refuser(__name__)
