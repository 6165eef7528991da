"""What the sources of typed rows share: Arrow columns from a driver's values, chunking, resuming, and rows as JSON.

Rejected rows are stored in two spellings of JSON, `arrow_rows` and `driver_rows`. Both are part of the stored format.
"""
