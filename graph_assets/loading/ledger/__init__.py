"""Our records in a graph: what each input contributed, and which of its rows were rejected."""
