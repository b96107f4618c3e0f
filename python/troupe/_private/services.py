"""Modin imports this."""

from troupe.util import get_node_ip_address

__all__ = ["get_node_ip_address"]
