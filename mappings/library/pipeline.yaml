# yaml-language-server: $schema=../../docs/pipeline.schema.json
# In place of the file's Ultipa server, so that the example runs anywhere.
target: .graph-assets/graph
defaults:
  kind: snapshot
