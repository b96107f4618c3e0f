"""gloo's side of `all_reduce`, in four processes that talk over loopback. Usage: on_gloo.py [--quick]."""

import os
import tempfile

import torch
import torch.distributed as dist

import reducing
from meter import Meter


def member(rank: int, meter: Meter, folder: str) -> None:
    dist.init_process_group("gloo", f"file://{folder}/store", world_size=reducing.MEMBERS, rank=rank)
    times = reducing.milliseconds(
        meter, rank, dist.barrier, lambda array: dist.all_reduce(torch.from_numpy(array))
    )
    if rank == 0:
        meter.report(times, "ms")
    dist.destroy_process_group()


if __name__ == "__main__":
    # One thread each, as torchrun gives them.
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        arguments = Meter("all_reduce", "gloo", str(torch.__version__)), scratch
        torch.multiprocessing.spawn(member, arguments, reducing.MEMBERS)
