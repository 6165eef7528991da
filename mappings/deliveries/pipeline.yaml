# yaml-language-server: $schema=../../docs/pipeline.schema.json
# While the UI runs, copy a file like inbox/monday.csv into inbox/. It becomes a partition, and is loaded.
defaults:
  sensor: {interval_seconds: 10, settle_seconds: 5}
structs:
  depots:
    path: depots.csv
    kind: snapshot
    vertices:
      - {label: depot, key: code, properties: [town]}
  parcels:
    path: inbox
    kind: inbox  # A corrected file replaces its rows, and one that is moved away keeps them.
    partitions: per_file
    endpoints: wait
    columns: {parcels: int32}
    edges:
      - {label: sent, from: {depot: from}, to: {depot: to}, properties: [parcels], merge: {parcels: sum}}
