import gc
import time
import types

import pytest

import troupe
from harness import WAIT_LIMIT, eventually
from troupe import serve
from troupe.dag import InputNode, MultiOutputNode

pytestmark = pytest.mark.usefixtures("node")


@troupe.remote
def add(a, b=0):
    return a + b


@troupe.remote
class Tally:
    def __init__(self, start):
        self.total = start

    def add(self, amount):
        self.total += amount
        return self.total


@pytest.fixture(params=["execute", "optimize", "experimental_compile"])
def runnable(request):
    return lambda root: root if request.param == "execute" else getattr(root, request.param)()


def test_inputs_by_position_keyword_and_attribute(runnable):
    with InputNode() as given:
        root = runnable(add.bind(add.bind(given[1], b=given["x"]), given.y))
    assert troupe.get(root.execute(0, troupe.put(1), x=10, y=100)) == 111
    with pytest.raises(ValueError, match="needs the input y"):
        root.execute(0, 1, x=10)


def test_a_lone_argument_is_looked_into():
    with InputNode() as given:
        assert troupe.get(add.bind(given[0], given[1]).execute([1, 2])) == 3
        assert troupe.get(add.bind(given.size).execute(types.SimpleNamespace(size=4))) == 4
        assert troupe.get(add.bind(given, given).execute("ab")) == "abab"
        assert troupe.get(add.bind(given[0]).execute(5)) == 5


def test_a_bound_actor_keeps_its_state_for_several_outputs(runnable):
    counts = Tally.bind(start=100)
    with InputNode() as given:
        root = runnable(
            MultiOutputNode([counts.add.bind(given), counts.add.bind(amount=1), add.bind(given, 1)])
        )
    assert troupe.get(root.execute(10)) == [110, 111, 11]
    assert troupe.get(root.execute(20)) == [131, 132, 21]
    assert troupe.get(counts.execute().add.remote(0)) == 132


def test_nodes_inside_a_list_arrive_as_refs():
    total = troupe.remote(lambda refs: sum(troupe.get(refs)))
    with InputNode() as given:
        assert troupe.get(total.bind([add.bind(given, 1), given]).execute(3)) == 7


def test_an_error_in_a_fused_chain_keeps_its_type_and_function(runnable):
    @troupe.remote
    def invert(x):
        return 1 / x

    with InputNode() as given:
        root = runnable(add.bind(invert.bind(add.bind(given, -1))))
    with pytest.raises(ZeroDivisionError, match="invert threw"):
        troupe.get(root.execute(1))
    assert troupe.get(root.execute(3)) == 0.5


def statuses(plan):
    return {each["name"]: each["status"] for each in plan.report().passes}


def test_passes_fold_merge_and_can_be_switched_off():
    pure = add.options(pure=True)
    with InputNode() as given:
        root = add.bind(pure.bind(given, pure.bind(1, 2)), pure.bind(given, pure.bind(1, 2)))
    plan = troupe.dag.optimize(root)
    assert statuses(plan)["fold_constants"] == statuses(plan)["merge_duplicates"] == "ran"
    assert "fold_constants" in str(plan.report())
    assert troupe.get(plan.execute(1)) == 8
    assert not plan.check(1).culprit
    with troupe.dag.optimizer_options(disable=["fold_constants"]):
        assert statuses(root.optimize())["fold_constants"] == "disabled"
    assert statuses(root.optimize())["fold_constants"] == "ran"


def test_different_functions_of_one_name_are_not_merged():
    one, two = (troupe.remote(pure=True)(function) for function in (lambda x: x + 1, lambda x: x + 2))
    with InputNode() as given:
        assert troupe.get(MultiOutputNode([one.bind(given), two.bind(given)]).execute(0)) == [1, 2]


def test_drawings(tmp_path):
    with serve.deployment_graph.InputNode() as given:
        root = add.bind(given[0], b={"<b>"}).with_name('say "hi"')
    dot = troupe.dag.vis_utils._dag_to_dot(root).to_string()
    assert dot == troupe.dag.to_dot(root)
    assert "add(input[0], b=set)" in dot
    assert "test_dags.py:" in dot
    for extension, start in (("dot", b"digraph"), ("svg", b"<?xml"), ("png", b"\x89PNG")):
        troupe.dag.plot(root, tmp_path / f"dag.{extension}")
        assert (tmp_path / f"dag.{extension}").read_bytes().startswith(start)
    with pytest.raises(ValueError, match="svg"):
        root.plot(tmp_path / "dag.bmp")


def test_calls_bound_earlier_on_a_bound_actor_run_first_and_are_drawn(runnable):
    counts = Tally.bind(0)
    with InputNode() as given:
        counts.add.bind(given)
    counts.add.bind(20)
    root = add.bind(counts.add.bind(300))
    assert root.to_dot().count("after") == 2
    assert troupe.get(runnable(root).execute(1)) == 321


def test_a_call_that_another_root_has_run_is_not_repeated():
    counts = Tally.bind(0)
    assert [troupe.get(counts.add.bind(amount).execute()) for amount in (1, 20, 300)] == [1, 21, 321]


def test_a_deployment_runs_only_what_the_root_reaches():
    @serve.deployment
    class Counter:
        count = 0

        def up(self):
            self.count += 1
            return self.count

    counter = Counter.bind()
    counter.up.bind()
    assert troupe.get(counter.up.bind().execute()) == 1


def test_after_orders_without_passing_a_value(runnable, tmp_path):
    @troupe.remote
    def write(text):
        time.sleep(0.1)
        (tmp_path / "note").write_text(text.upper())

    read = troupe.remote(lambda: (tmp_path / "note").read_text()).bind()
    with InputNode() as given:
        root = runnable(read.after(write.bind(given)))
    assert troupe.get(root.execute("first")) == "FIRST"
    with pytest.raises(AttributeError, match="upper"):
        troupe.get(root.execute(None))


def test_a_call_that_has_a_plan_of_its_own_is_not_added_to_another():
    counts = Tally.bind(0)
    with InputNode() as given:
        raise_it, read = counts.add.bind(given), counts.add.bind(0)
    plans = raise_it.compile(), read.compile()
    assert [troupe.get(plans[each].execute(10)) for each in (0, 1, 1)] == [10, 10, 10]


def test_after_may_still_name_an_input_or_a_method():
    clock = troupe.remote(type("Clock", (), {"after": lambda self, time: time + 1})).bind()
    with InputNode() as given:
        assert troupe.get(clock.after.bind(given.after).execute(after=1)) == 2


def test_a_bound_actor_lets_go_of_what_its_calls_have_read():
    counts, licensed = Tally.bind(0), Tally.options(resources={"licence": 1})
    for expected in (1, 2):
        assert (
            troupe.get(counts.add.bind(licensed.bind(1).add.bind(0)).execute(), timeout=WAIT_LIMIT)
            == expected
        )
        gc.collect()
        assert troupe.get(add.options(resources={"licence": 1}).remote(1), timeout=WAIT_LIMIT) == 1


def test_an_execution_in_a_backlog_can_be_overtaken_cancelled_and_late(tmp_path):
    @troupe.remote
    class Gate:
        def enter(self, content):
            eventually((tmp_path / "release").exists, "the release")

    gate = Gate.remote()
    with InputNode() as given:
        enter = gate.enter.bind(given)
        both = MultiOutputNode([enter, troupe.remote(lambda _: time.sleep(WAIT_LIMIT)).bind(given)])
        hurried = gate.enter.options(deadline=0.1).bind(given)
    backlog = []
    for _ in range(700):
        backlog.append(enter.execute(bytes(90_000)))
        assert troupe.get(add.bind(1).execute(), timeout=WAIT_LIMIT) == 1

    first, second = both.execute(b"")
    troupe.cancel(first)
    with pytest.raises(troupe.exceptions.TaskCancelledError):
        troupe.get(second, timeout=WAIT_LIMIT)
    with pytest.raises(troupe.exceptions.GetTimeoutError, match="deadline"):
        troupe.get(hurried.execute(b""), timeout=WAIT_LIMIT)
    (tmp_path / "release").touch()
    assert troupe.get(backlog) == [None] * 700


def test_a_node_tells_what_it_was_bound_to():
    counts = Tally.bind(start=5)
    first, second = counts.add.bind(1), counts.add.bind(2)
    root = add.bind(second, b=10)
    assert troupe.get(root.execute()) == 18
    assert (root.get_args(), root.get_kwargs(), counts.get_kwargs()) == ((second,), {"b": 10}, {"start": 5})
    assert second.get_other_args_to_resolve() == {
        troupe.dag.PARENT_CLASS_NODE_KEY: counts,
        troupe.dag.PREV_CLASS_METHOD_CALL_KEY: first,
    }
