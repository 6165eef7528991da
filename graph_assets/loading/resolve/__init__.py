"""What a chunk's elements do to a graph: the changes to write, and the elements to refuse, skip or hold back.

The result is that of applying the rows one by one. It is worked out here, once, for every target, and writes nothing.
"""

from graph_assets.loading.resolve.endpoints import attach, created_label
from graph_assets.loading.resolve.outcome import Outcome, Policy
from graph_assets.loading.resolve.resolver import needs_no_lookup, resolve, with_generated_keys

__all__ = ["Outcome", "Policy", "attach", "created_label", "needs_no_lookup", "resolve", "with_generated_keys"]
