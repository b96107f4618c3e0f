"""Load from `wrk`, and the FastAPI application that takes it."""

import re
import subprocess
from typing import Any

from meter import Meter


def echo_application() -> Any:
    from fastapi import FastAPI

    app = FastAPI()

    async def echo(text: str) -> dict[str, str]:
        return {"text": text}

    app.get("/")(echo)
    return app


def under_wrk(url: str, connections: int, seconds: int) -> dict[str, float]:
    """Requests a second, and percentiles in milliseconds."""
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", f"{url}?text=hello"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rate = re.search(r"Requests/sec: +([\d.]+)", report)
    if not rate or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"requests failed:\n{report}")
    times = re.findall(r"^ +(50|99)% +([\d.]+)(us|ms|s)", report, re.MULTILINE)
    in_ms = {"us": 0.001, "ms": 1, "s": 1000}
    return {"rate": float(rate[1])} | {f"p{p}": float(time) * in_ms[unit] for p, time, unit in times}


def measure_url(meter: Meter, url: str, connections: int) -> None:
    under_wrk(url, connections, 1)
    runs = [under_wrk(url, connections, 1 if meter.quick else 3) for _ in meter.repeats(5)]
    for figure, unit in (("rate", "requests/s"), ("p50", "ms"), ("p99", "ms")):
        meter.variant(f"c{connections}_{figure}").report([run[figure] for run in runs], unit)
