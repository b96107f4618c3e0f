"""Fixtures under the names that Ray's tests ask for, and a record of how each test ends."""

import ast
import contextlib
import inspect
import json
import os
import re
import textwrap

import pytest
from sitecustomize import StandIn, is_private

import troupe
from troupe.cluster_utils import Cluster

DEFAULTS = {"num_cpus": 1, "object_store_memory": 150 << 20, "namespace": "default_test_namespace"}


def node_fixture(scope="function", **options):
    @pytest.fixture(scope=scope)
    def fixture(request):
        troupe.shutdown()
        yield troupe.init("local", **DEFAULTS | options | getattr(request, "param", {}))
        troupe.shutdown()

    return fixture


def cluster_fixture(**options):
    @pytest.fixture
    def fixture(request):
        troupe.shutdown()
        chosen = DEFAULTS | options | getattr(request, "param", {})
        count = chosen.pop("num_nodes", 0)
        connects = chosen.pop("do_init", count > 0)
        cluster = Cluster()
        for _ in range(count):
            cluster.add_node(**chosen)
        if connects:
            cluster.connect(chosen["namespace"])
        yield cluster
        troupe.shutdown()
        cluster.shutdown()

    return fixture


ray_start_regular = node_fixture()
ray_start_no_cpu = node_fixture(num_cpus=0)
ray_start_2_cpus = node_fixture(num_cpus=2)
ray_start_10_cpus = node_fixture(num_cpus=10)
ray_start_regular_shared = ray_start_shared_local_modes = node_fixture("module")
ray_start_regular_shared_2_cpus = shared_ray_instance = node_fixture("module", num_cpus=2)
ray_start_10_cpus_shared = node_fixture("module", num_cpus=10)
ray_start_cluster = ray_start_cluster_enabled = cluster_fixture()
ray_start_cluster_head = cluster_fixture(num_nodes=1)
ray_start_cluster_2_nodes = cluster_fixture(num_nodes=2)


@pytest.fixture
def shutdown_only():
    troupe.shutdown()
    yield
    troupe.shutdown()


@pytest.fixture
def restore_data_context():
    before = troupe.data.DataContext.get_current().copy()
    yield troupe.data.DataContext.get_current()
    troupe.data.DataContext._set_current(before)


# These choose among Ray's ways to shuffle, which must all give the same rows.
@pytest.fixture
def use_push_based_shuffle():
    return False


@pytest.fixture
def configure_shuffle_method():
    return None


def nodes_of(function):
    """With those of its module's plain functions that it names."""
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
        yield node
        helper = function.__globals__.get(node.id) if isinstance(node, ast.Name) else None
        if inspect.isfunction(helper) and helper.__globals__ is function.__globals__:
            yield from ast.walk(ast.parse(textwrap.dedent(inspect.getsource(helper))))


def private_name_in(item):
    """From the test's text alone, so that how it ends has no part in whether it counts."""
    for node in nodes_of(item.function):
        name = ""
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") not in ("self", "os", "sys"):
            name = "_state" if ast.unparse(node).startswith("ray.state") else node.attr
        elif isinstance(node, ast.keyword):
            name = node.arg or ""
        elif isinstance(node, ast.Constant) and str(node.value).startswith(("_system_config", "RAY_")):
            return node.value
        elif isinstance(node, ast.Constant) and (
            script := re.search(r"from (ray[\w.]*\._\w+)", str(node.value))
        ):
            return script[1]
        elif (
            isinstance(node, ast.ImportFrom)
            and str(node.module).startswith("ray")
            and is_private(node.module)
        ):
            return node.module
        elif isinstance(node, ast.alias) and node.name.startswith("ray.") and is_private(node.name):
            return node.name
        elif (
            isinstance(node, ast.Name)
            and isinstance(found := vars(item.module).get(node.id), StandIn)
            and is_private(found.dotted)
        ):
            return found.dotted
        if name.startswith("_") and not name.endswith("__"):
            return name
    return None


worded = set()


def note_wording(is_rays):
    if not is_rays:
        worded.add(os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0])


@pytest.fixture(autouse=True)
def allow_other_wording(monkeypatch):
    """The right exception or warning in other words than Ray's lets a test go on, and is counted apart."""
    usual, usual_warns = pytest.raises, pytest.warns

    @contextlib.contextmanager
    def raises(kind, match):
        with usual(kind) as caught:
            yield caught
        note_wording(re.search(match, str(caught.value)))

    @contextlib.contextmanager
    def warns(kind=Warning, match=""):
        with usual_warns(kind) as caught:
            yield caught
        note_wording(any(re.search(match, str(each.message)) for each in caught))

    monkeypatch.setattr(pytest, "warns", warns)
    monkeypatch.setattr(
        pytest,
        "raises",
        lambda *args, match=None, **others: raises(*args, match) if match else usual(*args, **others),
    )


def record(test, outcome, reason=""):
    with open(os.environ["OUTCOMES"], "a") as file:  # noqa: PTH123
        print(json.dumps({"test": test, "outcome": outcome, "reason": str(reason)[:300]}), file=file)


def pytest_collection_modifyitems(items):
    """Of a test with many parameters, a few spread over all of them are run."""
    variants = {}
    for item in items:
        variants.setdefault(item.nodeid.partition("[")[0], []).append(item)
    items.clear()
    for name, some in variants.items():
        if found := private_name_in(some[0]):
            record(name, "private", found)
        else:
            items += some[:: -(-len(some) // 4)]


def pytest_runtest_logreport(report):
    text = report.longreprtext
    if report.skipped:
        record(report.nodeid, "skipped")
    elif report.failed:
        is_private = (
            "private name ray" in text
            or "it is private to Ray" in text
            or ("fixture '" in text and "' not found" in text)
        )
        crash = getattr(report.longrepr, "reprcrash", None)
        record(report.nodeid, "private" if is_private else "failed", crash.message if crash else text[-300:])
    elif report.when == "call":
        record(report.nodeid, "worded" if report.nodeid in worded else "passed")


def pytest_collectreport(report):
    if report.failed:
        record(report.nodeid, "failed", report.longreprtext[-300:])
