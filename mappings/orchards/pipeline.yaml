# yaml-language-server: $schema=../../docs/pipeline.schema.json
# In place of the job's eZooDB server, so that the example runs anywhere.
target: .graph-assets/graph
structs:
  "1": {kind: snapshot}
  "2": {kind: log}
