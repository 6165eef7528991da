"""Failure files, and the repairs that users make in them."""
