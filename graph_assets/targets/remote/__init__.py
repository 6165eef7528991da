"""What all targets on a server share.

A server without transactions needs a Store and a StoreTarget. The rest is here: batches, retries, finding the
rows behind a refusal, the ledger, and the journal that makes a write happen once.
"""

from graph_assets.targets.remote.endpoint import Endpoint
from graph_assets.targets.remote.sender import Refusals, Refused, Sender, Temporary
from graph_assets.targets.remote.store import Store
from graph_assets.targets.remote.target import CypherTarget, RemoteTarget, StoreTarget

__all__ = [
    "CypherTarget",
    "Endpoint",
    "Refusals",
    "Refused",
    "RemoteTarget",
    "Sender",
    "Store",
    "StoreTarget",
    "Temporary",
]
