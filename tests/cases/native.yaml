# Native mappings. The rules are in docs/guides/mapping.md and docs/reference/pipeline.md.

- name: native-two-files
  about: One file says it all. Endpoints take the key's type, and an empty foreign key gives no edge and no error.
  files:
    pipeline.yaml: |
      structs:
        people:
          path: people.csv
          columns: {id: int, born: date}
          vertices:
            - {label: Person, key: id, properties: {name: "first || ' ' || last", born: born, origin: {constant: hr}}}
          edges:
            - {label: REPORTS_TO, from: {Person: id}, to: {Person: boss}}
        calls:
          path: calls.jsonl.gz
          columns: {at: instant}
          edges:
            - {label: CALLED, from: {Person: from}, to: {Person: to}, key: at}
    people.csv: "id,first,last,born,boss,unused\n1,Ana,Alder,1980-02-29,,x\n2,Bo,Birch,,1,y\n"
    calls.jsonl.gz:
      compress: gzip
      text: |
        {"from": 1, "to": 2, "at": "2025-03-01T10:00:00+01:00"}
        {"from": 1, "to": 2, "at": "2025-03-02T10:00:00"}
  runs: &clean
    - {args: &load [-f, pipeline.yaml], rejected: 0}
  vertices:
    - [Person, [1], {id: 1, name: Ana Alder, born: "1980-02-29", origin: hr}]
    - [Person, [2], {id: 2, name: Bo Birch, origin: hr}]
  edges:
    - [REPORTS_TO, [Person, 2], [Person, 1], {}]
    - [CALLED, [Person, 1], [Person, 2], {at: "2025-03-01T09:00:00.000Z"}]
    - [CALLED, [Person, 1], [Person, 2], {at: "2025-03-02T10:00:00.000Z"}]

- name: native-nested-json
  about: Paths, each, a filter and sums. Loading twice counts once.
  files:
    pipeline.yaml: |
      structs:
        orders:
          path: orders.jsonl
          columns: {order.id: int, item.qty: int}
          where: status <> 'test'
          vertices:
            - {label: Order, key: id, properties: {id: order.id, city: order.ship.city}}
            - {label: Product, each: order.items, key: sku, properties: {sku: upper(item.sku), sold: item.qty}, merge: {sold: sum}}
          edges:
            - label: CONTAINS
              each: order.items
              from: {Order: order.id}
              to: {Product: upper(item.sku)}
              properties: {qty: item.qty}
              merge: {qty: sum}
    orders.jsonl: |
      {"status": "paid", "order": {"id": 1, "ship": {"city": "Arn"}, "items": [{"sku": "tea", "qty": 2}, {"sku": "Tea", "qty": 1}, {"sku": "ore", "qty": 5}]}}
      {"status": "test", "order": {"id": 2, "items": [{"sku": "tea", "qty": 100}]}}
      {"status": "paid", "order": {"id": 3, "items": []}}
  runs:
    - {args: *load, rejected: 0}
    - {args: *load, rejected: 0}
  vertices:
    - [Order, [1], {id: 1, city: Arn}]
    - [Order, [3], {id: 3}]
    - [Product, [TEA], {sku: TEA, sold: 3}]
    - [Product, [ORE], {sku: ORE, sold: 5}]
  edges:
    - [CONTAINS, [Order, 1], [Product, TEA], {qty: 3}]
    - [CONTAINS, [Order, 1], [Product, ORE], {qty: 5}]

- name: native-table-follows
  about: A table keeps its own types, and is a snapshot by default.
  files:
    pipeline.yaml: |
      defaults: {url: "sqlite:///db.sqlite"}
      structs:
        staff:
          table: staff
          vertices: [{label: Person, key: id, properties: "*", except: [boss]}]
          edges: [{label: REPORTS_TO, from: {Person: id}, to: {Person: boss}}]
    db.sqlite:
      sql: |
        create table staff(id integer primary key, name text, boss integer);
        insert into staff values (1, 'Ana', null), (2, 'Bo', 1), (3, 'Cy', 1), (4, 'Di', 3);
  runs:
    - {args: *load, rejected: 0}
    - {args: *load, rejected: 0, files: {db.sqlite: {sql: "update staff set boss = 2 where id = 3; delete from staff where id = 4;"}}}
  vertices:
    - [Person, [1], {id: 1, name: Ana}]
    - [Person, [2], {id: 2, name: Bo}]
    - [Person, [3], {id: 3, name: Cy}]
  edges:
    - [REPORTS_TO, [Person, 2], [Person, 1], {}]
    - [REPORTS_TO, [Person, 3], [Person, 2], {}]

- name: native-bad-rows-are-rejected-alone
  about: A cell that does not fit its type, and an expression that fails, each reject one row. Nothing is rounded.
  files:
    pipeline.yaml: |
      structs:
        bins:
          path: bins.csv
          columns: {n: int}
          vertices: [{label: Bin, key: code, properties: {twice: n * 2}}]
    bins.csv: "code,n\n007,4\nb,1.5\nc,9223372036854775807\n"
  runs:
    - {args: *load, rejected: 2}
  vertices:
    - [Bin, ["007"], {code: "007", twice: 8}]
  edges: []

- name: native-mapping-changes
  about: A property is added, one removed and one retyped, with no migration to write.
  files:
    pipeline.yaml: |
      structs:
        bins: {path: bins.csv, vertices: [{label: Bin, key: code, properties: [n, colour]}]}
    bins.csv: "code,n,colour,row\na,4,red,r1\n"
  runs:
    - {args: *load}
    - args: *load
      files:
        pipeline.yaml: |
          structs:
            bins: {path: bins.csv, columns: {n: int}, vertices: [{label: Bin, key: code, properties: [n, row]}]}
  vertices:
    - [Bin, [a], {code: a, n: 4, row: r1}]
  edges: []

- name: native-mistakes-come-together
  about: An unknown column and an unknown label are both named, and nothing is written.
  files:
    pipeline.yaml: |
      structs:
        bins:
          path: bins.csv
          vertices: [{label: Bin, key: code, properties: {c: upper(colur)}}]
          edges: [{label: NEXT, from: {Bin: code}, to: {Binn: next}}]
    bins.csv: "code,colour,next\na,red,a\n"
  runs:
    - {args: *load, exit: 2, says: [colur, Binn]}
  vertices: []
  edges: []

- name: native-expressions-see-one-row
  about: An expression that reads a file is refused.
  files:
    pipeline.yaml: |
      structs:
        bins:
          path: bins.csv
          vertices: [{label: Bin, key: code, properties: {c: "(select content from read_text('bins.csv'))"}}]
    bins.csv: "code\na\n"
  runs:
    - {args: *load, exit: 2}
  vertices: []
  edges: []

- name: native-infer-edge-list
  about: An edge list as SNAP publishes it, with its header in a comment.
  files:
    data/links.txt: "# Directed graph\n# Nodes: 4 Edges: 5\n# FromNodeId\tToNodeId\n1\t2\n1\t3\n2\t3\n3\t4\n4\t1\n"
  runs: &inferred
    - {command: infer data --out out}
    - {args: [-f, out/pipeline.yaml], rejected: 0}
  counts: [4, 5]

- name: native-infer-space-separated
  about: An edge list with spaces and no header.
  files:
    data/links.txt: "10 20\n10 30\n20 30\n30 10\n"
  runs: *inferred
  counts: [3, 4]

- name: native-infer-keys-that-pandas-wrote
  about: A foreign key with gaps, which pandas saves as 1.0, still gives edges.
  files:
    data/port.csv: "id,name\n1,Arn\n2,Bel\n"
    data/ship.csv: "id,name,port_id\n1,Gull,1.0\n2,Tern,\n3,Auk,2.0\n"
  runs: *inferred
  counts: [5, 2]

- name: native-infer-node-link-json
  about: The JSON that NetworkX and D3 use.
  files:
    data/graph.json: |
      {"directed": true, "nodes": [{"id": "a", "size": 1}, {"id": "b", "size": 2}, {"id": "c", "size": 3}],
       "links": [{"source": "a", "target": "b"}, {"source": "b", "target": "c"}]}
  runs: *inferred
  counts: [3, 2]
