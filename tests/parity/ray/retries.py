import os
from pathlib import Path

import troupe as ray


def attempt(file, fail):
    with file.open("a") as log:
        log.write("x")
    if len(file.read_text()) < 3:
        fail()
    return file.read_text()


task = ray.remote(attempt)
print("=", ray.get(task.options(max_retries=2).remote(Path("crashes").resolve(), lambda: os._exit(1))))
print("=", ray.get(task.options(retry_exceptions=True).remote(Path("raises").resolve(), lambda: 1 / 0)))
try:
    ray.get(task.options(max_retries=0).remote(Path("once").resolve(), lambda: os._exit(1)))
except ray.exceptions.WorkerCrashedError:
    print("= crashed")
