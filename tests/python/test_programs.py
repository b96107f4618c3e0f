"""Whole programs, alone and as jobs."""

import json
import os
import re
import shutil
import signal
import sys
import sysconfig
import textwrap

import nbclient
import nbformat
import pytest

from harness import BUILD, FAILED, ROOT, TROUPE, eventually
from lasting import attempt, kill, node_with
from serving import listed

EXAMPLES = ROOT / "examples"
CPP_SIDE = BUILD / "tests/python_peer"


def script(machine, text, name="main.py"):
    (machine.folder / "project").mkdir(exist_ok=True)
    (machine.folder / "project" / name).write_text(textwrap.dedent(text))
    return machine.folder / "project" / name


def submit(*command):
    return [TROUPE, "submit", "--python", sys.executable, *command]


@pytest.mark.parametrize(
    "use", ["troupe.put(1)", "troupe.data.range(1)", "troupe.graph.Server('a:1', '.', 0, 1)"]
)
def test_first_use_calls_init_and_it_can_be_called_again(machine, use):
    again = "troupe.shutdown(); troupe.init(num_cpus=1); print(troupe.cluster_resources()['CPU'])"
    assert (
        machine.run(
            sys.executable, "-c", f"import troupe; {use}; assert troupe.is_initialized(); {again}"
        ).stdout
        == "1.0\n"
    )


def test_the_optional_packages_and_numpy_are_not_imported(machine):
    code = "import sys, troupe; troupe.get(troupe.remote(abs).remote(1))"
    code += "; print(*sys.modules); troupe.data; print(*sys.modules)"
    core, with_data = (
        set(line.split()) for line in machine.run(sys.executable, "-c", code).stdout.splitlines()
    )
    assert "numpy" not in core
    assert not with_data & {"torch", "pandas", "pyarrow"}


@pytest.mark.parametrize("wait", ["troupe.get(slow.remote(0))", "troupe.data.range(1).map(stall).take_all()"])
def test_ctrl_c_interrupts_a_wait(machine, wait):
    main = script(
        machine,
        f"""
        import time, troupe
        def stall(_):
            print("stalling")
            time.sleep(1000)
        slow = troupe.remote(stall)
        try:
            {wait}
        except KeyboardInterrupt:
            print("interrupted, and still has", troupe.get(troupe.put(1)))
        """,
    )
    program = machine.spawn(sys.executable, main)
    eventually(lambda: "stalling" in program.stdout, "the task")
    program.press_ctrl_c()
    assert program.wait() == 0
    assert "interrupted, and still has 1" in program.stdout
    eventually(lambda: not machine.processes(), "its workers to end")


def test_a_forked_child_and_a_waiting_daemon_do_not_disturb_the_exit(machine):
    main = script(
        machine,
        """
        import os, sys, threading, time, troupe
        slow = troupe.remote(time.sleep).remote(1000)
        threading.Thread(target=troupe.wait, args=[[slow]], daemon=True).start()
        if os.fork() == 0:
            try:
                troupe.put(1)
            except ValueError as refusal:
                print(refusal)
            sys.exit()
        print(os.wait()[1], troupe.get(troupe.remote(abs).remote(-1)))
        """,
    )
    assert re.fullmatch(r"this process was forked .*\n0 1\n", machine.run(sys.executable, main).stdout)


def test_submit_ships_the_folder_to_every_node(cluster):
    script(cluster, "def where():\n    return __file__", "helper.py")
    main = script(
        cluster,
        """
        import sys, helper, troupe
        from troupe.util.scheduling_strategies import NodeAffinitySchedulingStrategy as On
        where = troupe.remote(lambda: helper.where())
        places = [On(node["NodeID"], False) for node in troupe.nodes()]
        copies = troupe.get([where.options(scheduling_strategy=each).remote() for each in places])
        print(len(set(copies)), sys.argv[1:])
        sys.exit(3)
        """,
    )
    (main.parent / "venv").mkdir()
    (main.parent / "venv/pyvenv.cfg").touch()
    with (main.parent / "venv/huge").open("wb") as huge:
        huge.truncate(2 << 30)
    result = cluster.run(*submit("--working-dir", "project", "main.py", "--flag"), status=3)
    assert result.stdout == "3 ['--flag']\n"
    assert "no such file" in cluster.run(*submit("absent.py"), status=FAILED).stderr


def structure(drawing):
    """Without the types of the inputs, which only C++ has, and without case and source lines."""
    graph = json.loads(drawing.lower())
    nodes = [
        (each["name"], each["kind"], each["kind"] == "item" or each.get("detail")) for each in graph["nodes"]
    ]
    edges = [each | {"from": nodes[each["from"]][0], "to": nodes[each["to"]][0]} for each in graph["edges"]]
    return sorted(nodes), sorted(json.dumps(each, sort_keys=True) for each in edges)


def test_the_two_model_dag_gives_9_and_is_drawn_as_in_cpp(cluster):
    assert "the whole DAG gives 9" in cluster.run(*submit(EXAMPLES / "two_models.py")).stdout
    python_job = json.loads(cluster.troupe("list", "jobs", "--json").stdout)["jobs"][0]["id"]
    cluster.troupe("submit", CPP_SIDE, "two_models")
    for stage in ("built", "optimized"):
        in_python, in_cpp = (
            cluster.troupe("dump", job, "--stage", stage, "--json").stdout for job in (python_job, "last")
        )
        assert structure(in_python) == structure(in_cpp)


def test_a_new_project_runs_alone_and_as_a_job(cluster):
    cluster.troupe("new", "--python", "my app")
    for launcher in ([sys.executable], submit()):
        assert cluster.run(*launcher, "my app/main.py").stdout == "9592 primes\n"


def test_a_notebook_holds_drawings(tmp_path):
    cells = [
        "import troupe; from two_models import dag",
        "dag",
        "dag.optimize()",
        "troupe.data.range(9).repeat(2)",
        "troupe.get(dag.execute(1, 2, 3))",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(each) for each in cells])
    client = nbclient.NotebookClient(notebook, timeout=60, resources={"metadata": {"path": EXAMPLES}})
    client.create_kernel_manager().kernel_spec.argv[0] = sys.executable
    client.execute()
    node, plan, pipeline, result = (cell.outputs[-1].data for cell in notebook.cells[1:])
    for shown, word in ((node, "combine"), (plan, "combine"), (pipeline, "repeat")):
        assert shown["image/svg+xml"].startswith("<svg")
        assert word in shown["image/svg+xml"]
    assert result["text/plain"] == "9"


def test_python_calls_cpp(cluster, cora_folder):
    cluster.troupe("submit", CPP_SIDE, "offer")
    cluster.troupe("graph", "serve", "cora", cora_folder)
    main = script(
        cluster,
        """
        import numpy as np, troupe
        shop = troupe.get_actor("shop")
        bought = shop.buy.remote({"item": "tea", "counts": [1, 2]})
        assert troupe.get(bought) == {"item": "tea!", "counts": [1, 2, 3]}
        assert troupe.get(shop.total.remote(troupe.put(np.ones((2, 3), np.float32)))) == 6
        assert troupe.get(list(shop.upto.options(num_returns="streaming").remote(2))) == [0, 1]
        for wrong, words in (({"iten": ""}, "'iten' is none"), ({1}, "own set"), ({}, "out_of_range")):
            try:
                troupe.get(shop.buy.remote(wrong))
            except troupe.exceptions.TroupeError as refusal:
                assert words in str(refusal), refusal
            else:
                raise AssertionError(wrong)
        assert troupe.serve.get_deployment_handle("model", "models").forward.remote(1).result() == 6
        assert troupe.graph.DistributedClient("cora").node_count(0) == 140
        """,
    )
    cluster.run(sys.executable, main, TROUPE_ADDRESS="auto")


def test_cpp_calls_python(cluster, cora_folder):
    main = script(
        cluster,
        """
        import sys, troupe
        from troupe import serve
        @troupe.remote
        class Shop:
            async def buy(self, order):
                return {"item": order["item"] + "?", "counts": order["counts"][::-1]}
            def scaled(self, array, by):
                return array * by
            def upto(self, end):
                yield from range(end)
        Shop.options(name="shop", lifetime="detached").remote()
        @serve.deployment
        def shout(text):
            return text.upper()
        serve.run(shout.bind(), name="loud", port=0)
        troupe.graph.serve("cora", sys.argv[1])
        """,
    )
    cluster.run(*submit("--working-dir", "project", main, cora_folder))
    assert cluster.troupe("submit", CPP_SIDE, "use").stdout.splitlines() == [
        "tea? 2 1",
        "6",
        "0 1",
        "HI",
        "140",
        "KeyError",
    ]


@pytest.mark.parametrize("size", [1, 200_000])
def test_an_application_comes_back_as_it_was_scaled_and_configured(machine, size):
    machine.troupe("start")
    main = script(
        machine,
        f"""
        import sys, troupe
        from troupe import serve
        @serve.deployment(user_config="")
        class Sized:
            def reconfigure(self, text):
                self.text = text
            def __call__(self):
                return len(self.text)
        if sys.argv[1] == "start":
            handle = serve.run(Sized.bind(), port=0)
            serve.handle.reconfigure(handle, "x" * {size})
            serve.handle.scale(handle, num_replicas=2)
        print(serve.get_app_handle("default").remote().result())
        """,
    )
    machine.run(*submit(main, "start"))
    machine.close()
    machine.troupe("start")
    eventually(lambda: [each for each in listed(machine, "applications") if each["state"] == "serving"], "it")
    assert machine.run(*submit(main, "ask")).stdout == f"{size}\n"
    assert [each["replicas_wanted"] for each in listed(machine, "deployments")] == [2]


def test_detached_things_come_back_and_no_credentials_are_shipped(cluster):
    main = script(
        cluster,
        """
        import os, sys, troupe
        from troupe import serve
        @troupe.remote(max_restarts=1)
        class Lister:
            def files(self):
                return sorted(os.listdir())
        @serve.deployment
        def shout(text):
            return text.upper()
        if sys.argv[1] == "start":
            Lister.options(name="lister", namespace="tools", lifetime="detached").remote()
            serve.run(shout.bind(), name="loud", port=0)
        print(*troupe.get(troupe.get_actor("lister", namespace="tools").files.remote()))
        print(serve.get_app_handle("loud").remote("hi").result())
        """,
    )
    project = cluster.folder / "project"
    (project / "state").mkdir()
    for each in ("credentials.pem", "cluster.json", "head.db"):
        shutil.copy(cluster.home / each, project / "state")
    cluster.troupe("credentials", "issue", "ada", "-o", project / "ada.pem")
    (project / "other.pem").write_text("not the cluster's")
    expected = cluster.run(*submit("--working-dir", project, main, "start")).stdout
    assert expected == "main.py other.pem\nHI\n"

    kill(node_with(cluster, listed(cluster, "jobs")[0]["node"]))
    use = submit("--working-dir", project, main, "use")[1:]
    eventually(lambda: attempt(cluster, *use) == expected, "both to come back")


def accuracy_in(output):
    return float(re.search(r"test accuracy: ([\d.]+)%", output)[1])


def test_graphsage(machine, cora_folder):
    assert (
        accuracy_in(
            machine.run(sys.executable, EXAMPLES / "graphsage.py", cora_folder, wait_limit=180).stdout
        )
        >= 78
    )


def test_graphsage_on_four_trainers_resumes_after_a_kill(machine, cora_folder):
    machine.troupe("start", "--nodes", "2")
    job = machine.spawn(*submit("--env", "GLOO_SOCKET_IFNAME=lo", EXAMPLES / "graphsage_ddp.py", cora_folder))
    eventually(lambda: "rank" in job.stdout, "the trainers to meet")
    eventually(lambda: "epoch 3 is done" in job.stdout, "some epochs")
    trainers = re.findall(r"rank \d is process (\d+) on node (\w+)", job.stdout)
    assert (len(trainers), len({node for _, node in trainers})) == (4, 2)
    os.kill(int(trainers[0][0]), signal.SIGKILL)
    assert job.process.wait(180) == 0
    assert int(re.search(r"resuming after epoch (\d+)", job.stdout)[1]) >= 3
    assert re.findall(r"epoch (\d+) is done", job.stdout) == [str(epoch) for epoch in range(1, 31)]
    assert accuracy_in(job.stdout) >= 78


def test_pip_installs_the_package_its_stubs_and_the_command(machine):
    target = machine.folder / "venv"
    del machine.environment["PYTHONPATH"]
    machine.run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", target)
    (packages,) = target.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    offline = ["--no-build-isolation", "--no-deps", "--no-index", "--ignore-installed"]
    # With the flags of the main build, ccache has every object already.
    settings = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
    machine.run(
        sys.executable,
        "-m",
        "pip",
        "install",
        *offline,
        "--prefix",
        target,
        ROOT,
        wait_limit=1800,
        TROUPE_WERROR=settings["TROUPE_WERROR"],
        CXX=settings["CMAKE_CXX_COMPILER"],
    )
    assert {"_core.pyi", "py.typed"} <= {each.name for each in target.glob("lib/*/site-packages/troupe/*")}
    main = script(
        machine, "import troupe\nprint(troupe.get(troupe.remote(lambda: troupe.__file__).remote()))"
    )
    machine.run(target / "bin/troupe", "start")
    assert machine.run(target / "bin/troupe", "submit", "--working-dir", "project", main).stdout.startswith(
        str(target)
    )
