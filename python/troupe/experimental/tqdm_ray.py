"""Progress bars in workers. tqdm's own work there."""

from tqdm import tqdm

safe_print = tqdm.write

__all__ = ["safe_print", "tqdm"]
