# yaml-language-server: $schema=../../docs/pipeline.schema.json
# The job's `session` statements fill a SQLite database in memory, so that the example runs anywhere.
# Add a row to them with the same or a later `changed`, and an incremental run loads only that row.
target: .graph-assets/graph
defaults:
  cursor_column: changed
  kind: log
