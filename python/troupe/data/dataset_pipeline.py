"""Where Ray has this class."""

from troupe.data._dataset import DatasetPipeline

__all__ = ["DatasetPipeline"]
