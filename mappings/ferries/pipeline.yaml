# yaml-language-server: $schema=../../docs/pipeline.schema.json
# A file of boat crossings for each day. Backfill the seven days in the UI, as often as you like: the sums stay right.
defaults:
  kind: snapshot
  # One schedule for both structs, so that each run loads the piers before the crossings.
  schedule: {cron: "0 6 * * *", timezone: Europe/Oslo, running: false}
structs:
  piers:
    path: piers.csv
    vertices:
      - {label: pier, key: name, properties: [island]}
  crossings:
    path: "crossings/{%Y-%m-%d}.csv"
    partitions: {type: daily, start: 2025-03-01, end: 2025-03-08, timezone: Europe/Oslo}
    columns: {passengers: int32}
    edges:
      - {label: crossing, from: {pier: from}, to: {pier: to}, properties: [passengers], merge: {passengers: sum}}
    rules:
      - {property: passengers, min: 0, max: 400}
