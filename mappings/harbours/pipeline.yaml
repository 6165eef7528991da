# yaml-language-server: $schema=../../docs/pipeline.schema.json
defaults:
  kind: snapshot
