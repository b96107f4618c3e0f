"""Collectives among the actors of a pool, and under Ray's names."""

import asyncio
import functools
import os
import signal
import sys
import textwrap
import time

import numpy as np
import pytest

import troupe
from harness import WAIT_LIMIT, eventually
from troupe.exceptions import ActorDiedError, GetTimeoutError, InputError, TaskCancelledError, TroupeError
from troupe.util import ActorPool, collective

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
UFUNCS = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}


@troupe.remote(max_restarts=-1)
class Member:
    def run(self, function, *args):
        return function(*args)


@pytest.fixture
def members(node):
    return [Member.remote() for _ in range(3)]


def start(members, function, **options):
    return ActorPool(members).call_all(
        lambda actor, group: actor.run.options(**options).remote(function, group)
    )


def results(refs):
    return troupe.get(refs, timeout=WAIT_LIMIT)


def on_each(members, function):
    return [each.run.remote(function, rank) for rank, each in enumerate(members)]


def all_raise(refs, kind, text):
    for each in refs:
        with pytest.raises(kind, match=text):
            results(each)


def stay_until(path):
    while not path.exists():
        time.sleep(0.01)


def random_bits(dtype, count, rank):
    """Among them are infinities, NaNs and subnormal numbers."""
    bits = np.random.default_rng(rank).bytes(count * np.dtype(dtype).itemsize)
    return np.frombuffer(bits, "u1") > 99 if dtype == "?" else np.frombuffer(bits, dtype)


@pytest.mark.parametrize("count", [30_001, 300_001])
def test_every_dtype_and_operation_agrees_with_numpy(members, count):
    for dtype in DTYPES:
        inputs = [random_bits(dtype, count, rank) for rank in range(3)]

        def reduce_all(group, inputs=inputs):
            return [group.all_reduce(inputs[group.rank], op) for op in UFUNCS]

        for ufunc, *found in zip(UFUNCS.values(), *results(start(members, reduce_all)), strict=True):
            with np.errstate(all="ignore"):
                widened = [each.astype("f4") if dtype == "f2" else each for each in inputs]
                expected = functools.reduce(ufunc, widened).astype(dtype)
            assert found[0].dtype == dtype
            np.testing.assert_array_equal(found[0], expected, f"{ufunc.__name__} of {dtype}")
            assert len({each.tobytes() for each in found}) == 1


def test_arrays_of_any_layout_are_copied_or_overwritten(members):
    def work(group):
        whole, swapped = np.full((2, 4), group.rank + 1), np.ones(2, ">f4")
        copied = group.all_reduce(whole.T, "max")
        group.all_reduce(whole[:, ::2], in_place=True)
        group.all_reduce(swapped, in_place=True)
        return whole[0].tolist(), copied.shape, swapped.tolist(), float(group.broadcast(group.rank / 4, 2))

    assert results(start(members, work)) == [([6, own, 6, own], (4, 2), [3, 3], 0.5) for own in (1, 2, 3)]


def test_torch_tensors_come_back_as_such(members):
    def work(group):
        import torch

        weights = torch.full((2,), group.rank + 1.0, requires_grad=True)
        total = group.all_reduce(weights)
        group.broadcast(weights, 1, in_place=True)
        with pytest.raises(InputError, match="BFloat16"):
            group.all_reduce(weights.bfloat16())
        return type(total).__name__, total.tolist(), weights.tolist()

    assert results(start(members, work)) == 3 * [("Tensor", [6, 6], [2, 2])]


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda group: group.all_reduce(np.ones(2), "mean"), "op must be"),
        (lambda group: group.all_reduce(np.ones(2, complex)), "not complex128"),
        (lambda group: group.all_reduce([1], in_place=True), "takes a NumPy array"),
        (lambda group: group.all_reduce(np.frombuffer(b"1", "u1"), in_place=True), "read-only"),
        (lambda group: group.barrier(timeout=-1), "a timeout must be 0 or more"),
        (lambda group: group.broadcast(np.ones(2), -1), "no rank -1"),
        (lambda group: group.all_reduce(np.ones((2, 3) if group.rank else (3, 2))), r"\[3, 2\].*\[2, 3\]"),
        (lambda group: group.all_reduce(np.ones(2, "i4" if group.rank else "f4")), "float32.*int32"),
        (lambda group: group.all_reduce(np.ones(2), "min" if group.rank else "max"), "max.*min"),
        (lambda group: group.broadcast(np.ones(2), group.rank), "root 0.*root 1"),
        (lambda group: group.barrier() if group.rank else group.all_reduce(1), "all_reduce.*barrier"),
    ],
)
def test_bad_arguments_are_named_on_every_member(members, call, text):
    all_raise(start(members, call), InputError, text)


def test_a_pool_keeps_its_ranks_while_it_maps_and_changes(members):
    pids = results([each.run.remote(os.getpid) for each in members])
    pool = ActorPool(members[:2])
    assert list(pool.map(lambda actor, x: actor.run.remote(abs, x), [-1, -2, -3])) == [1, 2, 3]
    pool.push(members[2])
    assert results(pool.call_all(lambda actor, _: actor.run.remote(os.getpid))) == pids
    pids.pop(members.index(pool.pop_idle()))
    assert results(pool.call_all(lambda actor, _: actor.run.remote(os.getpid))) == pids
    with pytest.raises(InputError, match="at least one actor"):
        ActorPool([]).call_all(print)


def test_a_member_that_is_never_called_fails_the_others(members):
    started = []

    def call(actor, group):
        if group.rank < 2:
            started.append(actor.run.remote(lambda own: own.barrier(), group))
            return started[-1]
        return None

    with pytest.raises(InputError, match="must return one ref, not None"):
        ActorPool(members).call_all(call)
    all_raise(started, TroupeError, "member 2 of the group could not be called")

    @troupe.remote
    class Broken:
        def __init__(self):
            raise OSError("no disk")

        def run(self, function, group): ...

    all_raise(start([*members, Broken.remote()], lambda group: group.barrier()), ActorDiedError, "no disk")


@pytest.mark.parametrize("ending", ["kill", "cancel", "deadline"])
def test_a_wait_ends_with_a_member_although_another_has_not_arrived(members, tmp_path, ending):
    def work(group):
        group.barrier()
        (tmp_path / str(group.rank)).touch()
        stay_until(tmp_path / "go") if group.rank == 2 else group.barrier()

    pid = results([each.run.remote(os.getpid) for each in members])[1]
    refs = start(members, work, **({"deadline": 0.5} if ending == "deadline" else {}))
    if ending != "deadline":
        eventually((tmp_path / "1").exists, "the first barrier")
        os.kill(pid, signal.SIGKILL) if ending == "kill" else troupe.cancel(refs[1])
    kind = {"kill": ActorDiedError, "cancel": TaskCancelledError, "deadline": GetTimeoutError}[ending]
    all_raise(refs[:1], kind, "deadline" if ending == "deadline" else "member 1 of the group")
    (tmp_path / "go").touch()
    assert results(start(members, lambda group: int(group.all_reduce(group.rank)))) == [3, 3, 3]


@pytest.mark.parametrize("has_formed", [False, True])
def test_a_timeout_says_what_it_waited_for(members, tmp_path, has_formed):
    def work(group):
        if has_formed:
            group.barrier()
        stay_until(tmp_path / "go") if group.rank else group.barrier(timeout=0.01)

    refs = start(members, work)
    awaited = "member 1 and 2" if has_formed else "all to join"
    all_raise(refs[:1], TroupeError, rf"member 0 of the group waited 0.01 s in barrier\(\) for {awaited}")
    (tmp_path / "go").touch()


def test_the_callers_death_ends_the_group(members, tmp_path):
    def work(group):
        group.barrier()
        if group.rank > 0:
            return stay_until(tmp_path / "ended")
        (tmp_path / "formed").touch()
        with pytest.raises(TroupeError):
            group.barrier()
        return (tmp_path / "ended").touch()

    caller = Member.remote()
    results(caller.run.remote(start, members, work))
    eventually((tmp_path / "formed").exists, "the first barrier")
    troupe.kill(caller)
    eventually((tmp_path / "ended").exists, "the wait to fail")


def test_a_retried_call_cannot_rejoin(members, tmp_path):
    def work(group):
        group.barrier()
        if group.rank == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        stay_until(tmp_path / "go")

    all_raise(start(members, work, max_task_retries=1)[:1], TroupeError, "has joined before")
    (tmp_path / "go").touch()


def test_a_group_that_is_kept_after_its_call_is_refused(members):
    results(start(members, lambda group: setattr(sys, "kept_group", group)))
    all_raise(on_each(members, lambda _: sys.kept_group.barrier()), TroupeError, "the group has ended")


def test_waiting_members_lend_out_their_cpus(node):
    members = [Member.options(num_cpus=1).remote() for _ in range(2)]

    def work(group):
        if group.rank == 0:
            return int(group.all_reduce(1))
        # Only a task with both CPUs shows that the other member has lent its own.
        return int(group.all_reduce(troupe.get(troupe.remote(num_cpus=2)(lambda: 2).remote())))

    assert results(start(members, work)) == [3, 3]


def test_async_actors_make_collectives_on_a_thread(node):
    @troupe.remote
    class Async:
        async def run(self, function, group):
            return await asyncio.to_thread(function, group)

    assert results(start([Async.remote(), Async.remote()], lambda group: int(group.all_reduce(2)))) == [4, 4]


def test_rays_names_work_in_place_and_a_name_can_be_used_again(members):
    def work(rank, order):
        assert (collective.get_rank("team"), collective.get_collective_group_size("team")) == (-1, -1)
        collective.init_collective_group(3, order[rank], "gloo", "team")
        with pytest.raises(RuntimeError, match="already"):
            collective.init_collective_group(3, rank, "gloo", "team")
        product, sent = np.full(2, rank + 2), np.full(2, rank)
        collective.allreduce(product, "team", collective.types.ReduceOp.PRODUCT)
        collective.broadcast(sent, 0, "team")
        collective.barrier("team")
        place = collective.get_rank("team"), collective.get_collective_group_size("team")
        collective.destroy_collective_group("team")
        return place, product.tolist(), sent.tolist(), collective.is_group_initialized("team")

    for order in ([0, 1, 2], [2, 0, 1], [1, 2, 0]):
        found = results(on_each(members, functools.partial(work, order=order)))
        assert found == [((each, 3), [24, 24], 2 * [order.index(0)], False) for each in order]


def test_a_declared_group_outlasts_calls_and_is_made_again_after_a_death(members):
    def total(rank):
        numbers = np.array([rank])
        collective.allreduce(numbers)
        return collective.get_rank(), numbers.item()

    collective.create_collective_group(members, 3, [2, 0, 1])
    assert results(on_each(members, total)) == results(on_each(members, total)) == [(2, 3), (0, 3), (1, 3)]
    pid = results(members[2].run.remote(os.getpid))
    waiting = on_each(members[:2], total)
    os.kill(pid, signal.SIGKILL)
    all_raise(waiting, ActorDiedError, "member 1 of the group died")
    results(
        [each.run.options(max_task_retries=1).remote(collective.destroy_collective_group) for each in members]
    )
    collective.create_collective_group(members, 3, [0, 1, 2])
    assert results(on_each(members, total)) == [(0, 3), (1, 3), (2, 3)]


def test_rays_names_refuse_bad_use(members):
    with pytest.raises(RuntimeError, match="only inside an actor"):
        collective.barrier()
    with pytest.raises(RuntimeError, match="permutation"):
        collective.create_collective_group(members, 3, [0, 1, 1])
    with pytest.raises(RuntimeError, match="world_size is 4"):
        collective.create_collective_group(members, 4, [0, 1, 2])
    with pytest.raises(ValueError, match="backend must be"):
        collective.create_collective_group(members, 3, [0, 1, 2], "mpi")
    all_raise(on_each(members, lambda _: collective.barrier()), RuntimeError, "'default' is not initialised")
    alone = on_each(members[:1], lambda rank: collective.init_collective_group(2, rank, gloo_timeout=10))
    all_raise(alone, TroupeError, "for all to join")
    again = on_each(
        members[:2], lambda rank: collective.init_collective_group(2, rank) or collective.get_rank()
    )
    assert results(again) == [0, 1]
    with pytest.raises(RuntimeError, match="already"):
        collective.create_collective_group(members[1:], 2, [0, 1], gloo_timeout=10**9)
    assert results(members[2].run.remote(collective.get_rank)) == -1


ON_THREE_NODES = """
import os, time, numpy as np, troupe
from troupe.util.scheduling_strategies import NodeAffinitySchedulingStrategy

@troupe.remote
class Member:
    def run(self, function, group):
        return function(group)

hosts = [each["NodeID"] for each in troupe.nodes() if each["Resources"].get("CPU")]
pool = troupe.util.ActorPool(
    Member.options(scheduling_strategy=NodeAffinitySchedulingStrategy(each, False)).remote() for each in hosts
)

def start(function):
    return pool.call_all(lambda actor, group: actor.run.remote(function, group))

def await_empty_stores(nodes):
    while any(troupe._core.store_of(each)["objects"] for each in nodes):
        time.sleep(0.01)
"""


@pytest.fixture
def on_three_nodes(machine, new_machine):
    """Starts a program on a head without CPUs. The three other nodes have small stores."""
    machine.troupe("start", "--cpus", "0")
    machine.troupe("credentials", "issue", "--node", "ada")
    joining = ["--join", machine.head()["address"], "--credentials", machine.folder / "ada.pem"]
    new_machine("far").troupe("start", "--nodes", "3", "--cpus", "1", f"--store-bytes={128 << 20}", *joining)
    return lambda text: machine.spawn(
        sys.executable, "-u", "-c", ON_THREE_NODES + textwrap.dedent(text), TROUPE_ADDRESS="auto"
    )


def test_tensors_larger_than_the_stores_pass_between_members_and_leave_nothing(on_three_nodes):
    job = on_three_nodes("""
        def work(group):
            numbers = np.arange(20_000_000)
            is_summed = np.array_equal(group.all_reduce(numbers + group.rank), 3 * numbers + 3)
            return is_summed and np.array_equal(group.broadcast(numbers * group.rank, 2), 2 * numbers)

        assert troupe.get(start(work)) == [True] * 3
        await_empty_stores(hosts)
        print([troupe._core.store_of(each)["ever_spilled_bytes"] for each in hosts])
        print(troupe._core.store_of(troupe.get_runtime_context().get_node_id())["sent_bytes"])
        """)
    assert job.wait() == 0, job.stderr
    assert job.stdout == "[0, 0, 0]\n0\n"


def test_a_lost_node_fails_the_others_in_mid_transfer_and_leaves_nothing(machine, on_three_nodes):
    job = on_three_nodes("""
        def work(group):
            numbers = np.zeros(4_000_000)
            group.all_reduce(numbers, in_place=True)
            if group.rank == 1:
                print(hosts[1])
            while True:
                group.all_reduce(numbers, in_place=True)

        for each in start(work)[::2]:
            try:
                troupe.get(each)
            except troupe.exceptions.ActorDiedError as death:
                assert "member 1 of the group" in str(death), death
        await_empty_stores(hosts[::2])
        """)
    victim = eventually(lambda: job.stdout.split(), "the first sum")[-1]
    os.kill(next(each["pid"] for each in machine.nodes() if each["id"] == victim), signal.SIGKILL)
    assert job.wait() == 0, job.stderr
