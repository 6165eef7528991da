"""What all targets on a server share.

A server without transactions needs a Store and a StoreTarget. The rest is here: batches, retries, finding the rows
behind a refusal, the ledger, and a write-ahead journal, by which each write takes effect exactly once.
"""

from graph_assets.targets.remote.sender import Refusals, Refused, Sender, Temporary
from graph_assets.targets.remote.store import Store
from graph_assets.targets.remote.target import CypherTarget, RemoteTarget, StoreTarget
from graph_assets.targets.remote.url import ServerUrl

__all__ = [
    "CypherTarget",
    "Refusals",
    "Refused",
    "RemoteTarget",
    "Sender",
    "ServerUrl",
    "Store",
    "StoreTarget",
    "Temporary",
]
