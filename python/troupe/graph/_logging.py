"""The logger that DeepGNN's programs report through."""

import functools
import logging
import sys


@functools.cache
def get_logger() -> logging.Logger:
    """Writes messages from INFO up to standard output."""
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("deepgnn")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    return logger
