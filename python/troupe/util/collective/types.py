"""The arguments of `troupe.util.collective`, where Ray has them."""

from troupe._core import ReduceOp

__all__ = ["Backend", "ReduceOp"]


class Backend:
    """troupe carries the tensors itself, whichever is named."""

    NCCL = "NCCL"
    GLOO = "GLOO"
