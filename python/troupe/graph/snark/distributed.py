from troupe.graph._servers import DistributedClient as Client
from troupe.graph._servers import Server

__all__ = ["Client", "Server"]
