"""Change events: from a message's bytes to rows that are put or deleted."""
