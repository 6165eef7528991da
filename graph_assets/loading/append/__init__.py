"""The quick path, for rows that sort after all others: each chunk is committed as soon as it is read."""
