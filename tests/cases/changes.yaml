# Change streams, as files of message values. The rules are in docs/sources/changes.md.

- name: changes-debezium-moves-and-deletes
  about: An update without a before-image moves the edge. A delete takes the vertex. A replay counts once.
  files:
    pipeline.yaml: &staff |
      structs:
        staff:
          path: events/*.jsonl
          changes: debezium
          row_key: id
          columns: {id: int, boss: int, pay: int}
          vertices:
            - {label: Person, key: id, properties: [cv]}
            - {label: Payroll, key: name, properties: {name: {constant: all}, pay: pay}, merge: {pay: sum}}
          edges: [{label: REPORTS_TO, from: {Person: id}, to: {Person: boss}}]
    events/1.jsonl: &first |
      {"op": "r", "before": null, "after": {"id": 1, "boss": null, "pay": 100, "cv": "one"}}
      {"op": "r", "before": null, "after": {"id": 2, "boss": 1, "pay": 10, "cv": "two"}}
      {"op": "c", "before": null, "after": {"id": 3, "boss": 1, "pay": 1, "cv": "three"}}
      {"op": "c", "before": null, "after": {"id": 4, "boss": 3, "pay": 1000, "cv": "four"}}
  runs:
    - &run {args: &load [-f, pipeline.yaml], rejected: 0}
    - args: *load
      rejected: 0
      files:
        events/2.jsonl: |
          {"op": "u", "before": null, "after": {"id": 3, "boss": 2, "pay": 2, "cv": "__debezium_unavailable_value"}}
          {"op": "d", "before": {"id": 4, "boss": null, "pay": null, "cv": null}, "after": null}
          {"op": "u", "before": null, "after": {"id": 3, "boss": 2, "pay": 2, "cv": "__debezium_unavailable_value"}}
          {"op": "d", "before": {"id": 4, "boss": null, "pay": null, "cv": null}, "after": null}
  vertices:
    - [Person, [1], {id: 1, cv: one}]
    - [Person, [2], {id: 2, cv: two}]
    - [Person, [3], {id: 3, cv: three}]
    - [Payroll, [all], {name: all, pay: 112}]
  edges:
    - [REPORTS_TO, [Person, 2], [Person, 1], {}]
    - [REPORTS_TO, [Person, 3], [Person, 2], {}]

- name: changes-truncate-is-guarded
  about: A truncate that would empty the mapping stops the run, and changes nothing.
  files: {pipeline.yaml: *staff, events/1.jsonl: *first}
  runs:
    - *run
    - {args: *load, exit: 1, says: [allow-removals], files: {events/2.jsonl: "{\"op\": \"t\", \"before\": null, \"after\": null}\n"}}
  counts: [5, 3]

- name: changes-debezium-types-from-the-schema
  about: The message's schema gives the decimal its scale and the date its unit.
  files:
    pipeline.yaml: |
      structs:
        goods: {path: goods.jsonl, changes: debezium, row_key: id, vertices: [{label: Good, key: id, properties: "*"}]}
    goods.jsonl: >
      {"schema": {"type": "struct", "name": "s.public.goods.Envelope", "fields": [{"type": "string", "field": "op"},
      {"type": "struct", "field": "after", "optional": true, "fields": [{"type": "int32", "field": "id"},
      {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2", "connect.decimal.precision": "8"}, "field": "price", "optional": true},
      {"type": "int32", "name": "io.debezium.time.Date", "field": "since", "optional": true}]}]},
      "payload": {"op": "c", "after": {"id": 1, "price": "BNI=", "since": 19783}}}
  runs: [*run]
  vertices:
    - [Good, [1], {id: 1, price: "12.34", since: "2024-03-01"}]
  edges: []

- name: changes-canal
  about: One event holds several rows and names its key. An update may change that key.
  files:
    pipeline.yaml: |
      structs:
        bins: {path: bins.jsonl, changes: canal, table: bins, vertices: [{label: Bin, key: id, properties: [colour]}]}
    bins.jsonl: |
      {"type": "CREATE", "isDdl": true, "table": "bins", "data": null, "pkNames": null}
      {"type": "INSERT", "isDdl": false, "table": "bins", "pkNames": ["id"], "mysqlType": {"id": "int(11)", "colour": "varchar(9)"}, "data": [{"id": "1", "colour": "red"}, {"id": "2", "colour": "tan"}]}
      {"type": "INSERT", "isDdl": false, "table": "lids", "pkNames": ["id"], "mysqlType": {"id": "int(11)"}, "data": [{"id": "7"}]}
      {"type": "UPDATE", "isDdl": false, "table": "bins", "pkNames": ["id"], "mysqlType": {"id": "int(11)", "colour": "varchar(9)"}, "data": [{"id": "9", "colour": "tan"}], "old": [{"id": "2"}]}
  runs: [*run]
  vertices:
    - [Bin, [1], {id: 1, colour: red}]
    - [Bin, [9], {id: 9, colour: tan}]
  edges: []

- name: changes-maxwell
  about: A value set to null goes, and so does a deleted row.
  files:
    pipeline.yaml: |
      structs:
        bins: {path: bins.jsonl, changes: maxwell, row_key: id, columns: {id: int}, vertices: [{label: Bin, key: id, properties: [colour]}]}
    bins.jsonl: |
      {"type": "bootstrap-start", "table": "bins", "data": {}}
      {"type": "bootstrap-insert", "table": "bins", "data": {"id": 1, "colour": "red"}}
      {"type": "insert", "table": "bins", "data": {"id": 2, "colour": "tan"}}
      {"type": "update", "table": "bins", "data": {"id": 1, "colour": null}, "old": {"colour": "red"}}
      {"type": "delete", "table": "bins", "data": {"id": 2, "colour": "tan"}}
  runs: [*run]
  vertices:
    - [Bin, [1], {id: 1}]
  edges: []

- name: changes-not-declared
  about: Envelopes that are read as plain rows get a message that names the setting.
  files:
    pipeline.yaml: |
      structs:
        staff: {path: events/*.jsonl, vertices: [{label: Person, key: id}]}
    events/1.jsonl: *first
  runs:
    - {args: *load, exit: [1, 2], says: ["changes: debezium"]}
  vertices: []
  edges: []
