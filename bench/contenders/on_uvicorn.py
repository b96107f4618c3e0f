"""The application of `serve_fastapi` under uvicorn alone, with uvloop and httptools."""

import multiprocessing
import socket

import uvicorn

from http_load import echo_application, measure_url
from meter import Meter

if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 8000))
    config = uvicorn.Config(
        echo_application(), loop="uvloop", http="httptools", log_level="warning", access_log=False
    )
    multiprocessing.get_context("fork").Process(
        target=uvicorn.Server(config).run, args=([listener],), daemon=True
    ).start()
    measure_url(Meter("serve_fastapi", "uvicorn", uvicorn.__version__), "http://127.0.0.1:8000/", 32)
