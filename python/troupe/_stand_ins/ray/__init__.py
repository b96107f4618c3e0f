"""Stands in for the package of this name, in a process that has this folder on its path."""

from troupe import _aliases

_aliases.install(__name__)
