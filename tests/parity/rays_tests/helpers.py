"""Our own versions of the general helpers that Ray's tests import."""

import asyncio
import subprocess
import sys
import time

import psutil

import troupe


def client_test_enabled():
    return False


def wait_for_condition(holds, timeout=10, retry_interval_ms=100, raise_exceptions=False, **arguments):
    deadline, last = time.monotonic() + timeout, None
    while time.monotonic() < deadline:
        try:
            if holds(**arguments):
                return
        except Exception as raised:
            if raise_exceptions or type(raised).__name__ == "Unavailable":
                raise
            last = raised
        time.sleep(retry_interval_ms / 1000)
    raise RuntimeError(f"the condition never held; it last raised {last!r}")


def wait_for_pid_to_exit(pid, timeout=20):
    wait_for_condition(lambda: not psutil.pid_exists(pid), timeout)


def run_string_as_driver(script, env=None, encode="utf-8"):
    return subprocess.check_output([sys.executable, "-c", script], env=env, stderr=subprocess.STDOUT).decode(
        encode
    )


def run_string_as_driver_nonblocking(script, env=None):
    return subprocess.Popen(
        [sys.executable, "-c", script], env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def get_other_nodes(cluster, exclude_head=False):
    return list(cluster.worker_nodes)


def is_placement_group_removed(group):
    return troupe.util.placement_group_table(group)["state"] == "REMOVED"


def placement_group_assert_no_leak(groups):
    for group in groups:
        troupe.util.remove_placement_group(group)
    wait_for_condition(lambda: all(map(is_placement_group_removed, groups)))


@troupe.remote(num_cpus=0)
class SignalActor:
    def __init__(self):
        self.event, self.waiting = asyncio.Event(), 0

    def send(self, clear=False):
        self.event.set()
        if clear:
            self.event.clear()

    async def wait(self, should_wait=True):
        self.waiting += should_wait
        if should_wait:
            await self.event.wait()
        self.waiting -= should_wait

    def cur_num_waiters(self):
        return self.waiting


@troupe.remote(num_cpus=0)
class Semaphore:
    def __init__(self, value=1):
        self.permits = asyncio.Semaphore(value)

    async def acquire(self):
        await self.permits.acquire()

    def release(self):
        self.permits.release()

    def locked(self):
        return self.permits.locked()


def column_udf(column, function):
    return lambda row: {column: function(row[column])}


def column_udf_class(column, kind):
    class OnColumn(kind):
        def __call__(self, row):
            return {column: super().__call__(row[column])}

    return OnColumn


def named_values(names, rows):
    return [{names: row} if isinstance(names, str) else dict(zip(names, row, strict=True)) for row in rows]


def extract_values(name, rows):
    return [row[name] for row in rows]
