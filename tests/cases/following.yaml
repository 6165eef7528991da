# The graph follows its sources. The rules are in docs/guides/following.md and docs/guarantees.md.

- name: follow-corrected-day
  about: A time partition is a snapshot by default. Its corrected file replaces what it gave, under SUM, and its lost edge goes.
  files:
    schema.groovy: &schema |
      schema.propertyKey("name").asText().ifNotExist().create();
      schema.propertyKey("n").asLong().ifNotExist().create();
      schema.propertyKey("coast").asText().ifNotExist().create();
      schema.vertexLabel("port").properties("name", "n", "coast").primaryKeys("name").nullableKeys("n", "coast").ifNotExist().create();
      schema.edgeLabel("route").link("port", "port").properties("n").nullableKeys("n").ifNotExist().create();
    struct.json: &ports_and_routes |
      {"version": "2.0", "structs": [
        {"id": "ports", "input": {"type": "file", "path": "ports.csv", "format": "CSV"}, "vertices": [{"label": "port"}]},
        {"id": "routes", "input": {"type": "file", "path": "routes", "format": "CSV"},
         "edges": [{"label": "route", "source": ["a"], "target": ["b"], "update_strategies": {"n": "SUM"}}]}]}
    pipeline.yaml: |
      structs:
        routes: {path: "routes/{%Y-%m-%d}.csv", partitions: {type: daily, start: 2025-03-01}}
    ports.csv: &three "name\nArn\nBel\nCor\n"
    routes/2025-03-01.csv: "a,b,n\nArn,Bel,10\nBel,Cor,5\n"
    routes/2025-03-02.csv: "a,b,n\nArn,Bel,1\n"
  runs:
    - &run {args: &incremental [-f, pipeline.yaml, --incremental-mode, "true"]}
    - {args: *incremental, files: {routes/2025-03-01.csv: "a,b,n\nArn,Bel,20\n"}}
    - {args: [-f, pipeline.yaml]}
  vertices: &three_ports
    - [port, [Arn], {name: Arn}]
    - [port, [Bel], {name: Bel}]
    - [port, [Cor], {name: Cor}]
  edges:
    - [route, [port, Arn], [port, Bel], {n: 21}]

- name: follow-archived-day-stays
  about: A window whose file has gone was archived.
  files:
    schema.groovy: *schema
    struct.json: *ports_and_routes
    pipeline.yaml: |
      structs:
        routes: {path: "routes/{%Y-%m-%d}.csv", partitions: {type: daily, start: 2025-03-01}}
    ports.csv: *three
    routes/2025-03-01.csv: "a,b,n\nArn,Bel,10\n"
  runs:
    - *run
    - {args: *incremental, files: {routes/2025-03-01.csv: null, routes/2025-03-02.csv: "a,b,n\nArn,Bel,1\n"}}
  vertices: *three_ports
  edges:
    - [route, [port, Arn], [port, Bel], {n: 11}]

- name: follow-vertex-goes-with-its-edges
  about: A removed vertex takes its edges along, though their own file did not change.
  files: &harbour
    schema.groovy: *schema
    struct.json: *ports_and_routes
    pipeline.yaml: &snapshot "defaults: {kind: snapshot}\n"
    ports.csv: *three
    routes/1.csv: "a,b,n\nArn,Bel,10\nBel,Cor,5\n"
  runs:
    - *run
    - {args: *incremental, files: {ports.csv: "name\nArn\nBel\n"}}
  vertices:
    - [port, [Arn], {name: Arn}]
    - [port, [Bel], {name: Bel}]
  edges:
    - [route, [port, Arn], [port, Bel], {n: 10}]

- name: follow-vertex-returns-with-its-edges
  about: The edges come back, once, when the vertex does.
  files: *harbour
  runs:
    - *run
    - {args: *incremental, files: {ports.csv: "name\nArn\nBel\n"}}
    - {args: *incremental, files: {ports.csv: *three}}
    - *run
  vertices: *three_ports
  edges:
    - [route, [port, Arn], [port, Bel], {n: 10}]
    - [route, [port, Bel], [port, Cor], {n: 5}]

- name: follow-monday-does-not-undo-tuesday
  about: The order is that of a fresh load, whichever file changed last.
  files:
    schema.groovy: *schema
    struct.json: &folder |
      {"version": "2.0", "structs": [{"id": "ports", "input": {"type": "file", "path": "in", "format": "CSV"}, "vertices": [{"label": "port"}]}]}
    pipeline.yaml: *snapshot
    in/1.csv: "name,n\nArn,10\nBel,1\n"
    in/2.csv: "name,n\nArn,11\nCor,2\n"
  runs:
    - *run
    - {args: *incremental, files: {in/1.csv: "name,n\nArn,10\nBel,3\n"}}
    - {args: *incremental, files: {in/1.csv: "name,n\nArn,10\nBel,3\nCor,9\n"}}
  vertices:
    - [port, [Arn], {name: Arn, n: 11}]
    - [port, [Bel], {name: Bel, n: 3}]
    - [port, [Cor], {name: Cor, n: 2}]
  edges: []

- name: follow-earlier-value-returns
  about: Two files give one vertex. When the later goes, the vertex stays with the earlier value.
  files:
    schema.groovy: *schema
    struct.json: *folder
    pipeline.yaml: *snapshot
    in/1.csv: "name,n\nArn,10\n"
    in/2.csv: "name,n\nArn,11\nCor,2\n"
  runs:
    - *run
    - {args: *incremental, files: {in/2.csv: null}}
  vertices:
    - [port, [Arn], {name: Arn, n: 10}]
  edges: []

- name: follow-inbox
  about: In an inbox an archived file stays, a moved one is the same file, and a corrected one replaces itself.
  files:
    schema.groovy: *schema
    struct.json: &summed |
      {"version": "2.0", "structs": [{"id": "ports", "input": {"type": "file", "path": "in", "format": "CSV"},
        "vertices": [{"label": "port", "update_strategies": {"n": "SUM"}}]}]}
    pipeline.yaml: "defaults: {kind: inbox}\n"
    in/1.csv: "name,n\nArn,1\n"
    in/2.csv: "name,n\nArn,10\n"
    in/3.csv: "name,n\nArn,100\n"
  runs:
    - *run
    - {args: *incremental, files: {in/1.csv: null, in/2.csv: null, in/2.done.csv: "name,n\nArn,10\n", in/3.csv: "name,n\nArn,300\n"}}
  vertices:
    - [port, [Arn], {name: Arn, n: 311}]
  edges: []

- name: follow-log-adds
  about: In a log, a rewritten file is a new batch.
  files:
    schema.groovy: *schema
    struct.json: *summed
    pipeline.yaml: "defaults: {kind: log}\n"
    in/today.csv: "name,n\nArn,1\nBel,2\n"
  runs:
    - *run
    - {args: *incremental, files: {in/today.csv: "name,n\nArn,10\n"}}
  vertices:
    - [port, [Arn], {name: Arn, n: 11}]
    - [port, [Bel], {name: Bel, n: 2}]
  edges: []

- name: follow-unsettled-asks
  about: Without a kind, a rewrite that could mean two graphs stops the run and changes nothing.
  files: &unsettled
    schema.groovy: *schema
    struct.json: *summed
    pipeline.yaml: "mapping: struct.json\n"
    in/today.csv: "name,n\nArn,1\nBel,2\n"
  runs:
    - *run
    - {args: *incremental, files: {in/today.csv: "name,n\nArn,10\n"}, exit: 1, says: [today.csv, snapshot, log]}
  vertices: &as_first_loaded
    - [port, [Arn], {name: Arn, n: 1}]
    - [port, [Bel], {name: Bel, n: 2}]
  edges: []

- name: follow-unsettled-then-settled
  about: Once the kind is given, the earlier load is taken back.
  files: *unsettled
  runs:
    - *run
    - {args: *incremental, files: {in/today.csv: "name,n\nArn,10\n"}, exit: 1}
    - {args: *incremental, files: {pipeline.yaml: *snapshot}}
  vertices:
    - [port, [Arn], {name: Arn, n: 10}]
  edges: []

- name: follow-unsettled-goes-on-where-kinds-agree
  about: A corrected value under plain overwriting means the same in every kind.
  files:
    schema.groovy: *schema
    struct.json: *folder
    pipeline.yaml: "mapping: struct.json\n"
    in/1.csv: "name,n\nArn,1\nBel,2\n"
  runs:
    - *run
    - {args: *incremental, files: {in/1.csv: "name,n\nArn,7\nBel,2\n"}}
  vertices:
    - [port, [Arn], {name: Arn, n: 7}]
    - [port, [Bel], {name: Bel, n: 2}]
  edges: []

- name: follow-same-bytes-twice-asks
  about: The plain command does not sum the very same content twice unless the input is called a log.
  files: *unsettled
  runs:
    - {args: [-f, pipeline.yaml]}
    - {args: [-f, pipeline.yaml], exit: 1, says: [today.csv, log]}
  vertices: *as_first_loaded
  edges: []

- name: follow-edited-mapping
  about: An edited mapping applies to the rows already loaded, with no kind given, and sums stay single.
  files:
    schema.groovy: *schema
    struct.json: *summed
    pipeline.yaml: "mapping: struct.json\n"
    in/1.csv: "name,n,coast\nArn,4,N\n"
  runs:
    - *run
    - args: *incremental
      files:
        struct.json: |
          {"version": "2.0", "structs": [{"id": "ports", "input": {"type": "file", "path": "in", "format": "CSV"},
            "vertices": [{"label": "port", "update_strategies": {"n": "SUM"}, "value_mapping": {"coast": {"N": "north"}}}]}]}
  vertices:
    - [port, [Arn], {name: Arn, n: 4, coast: north}]
  edges: []

- name: follow-two-pipelines-share-a-vertex
  about: Neither erases the other's property. A row that goes takes only its own along.
  files:
    a/schema.groovy: *schema
    a/struct.json: *folder
    a/pipeline.yaml: *snapshot
    a/in/1.csv: "name,coast\nArn,north\nBel,south\n"
    b/schema.groovy: *schema
    b/struct.json: *folder
    b/pipeline.yaml: *snapshot
    b/in/1.csv: "name,n\nArn,1\nBel,2\n"
  runs:
    - {args: [-f, a/pipeline.yaml]}
    - {args: [-f, b/pipeline.yaml]}
    - {args: [-f, a/pipeline.yaml], files: {a/in/1.csv: "name,coast\nArn,north\n"}}
  vertices:
    - [port, [Arn], {name: Arn, coast: north, n: 1}]
    - [port, [Bel], {name: Bel, n: 2}]
  edges: []

- name: follow-drop-one-pipeline
  about: Dropping one pipeline leaves the other's part.
  files:
    a/schema.groovy: *schema
    a/struct.json: *folder
    a/pipeline.yaml: *snapshot
    a/in/1.csv: "name,coast\nArn,north\nCor,west\n"
    b/schema.groovy: *schema
    b/struct.json: *folder
    b/pipeline.yaml: *snapshot
    b/in/1.csv: "name,n\nArn,1\n"
  runs:
    - {args: [-f, a/pipeline.yaml]}
    - {args: [-f, b/pipeline.yaml]}
    - {command: drop --yes -f a/pipeline.yaml}
  vertices:
    - [port, [Arn], {name: Arn, n: 1}]
  edges: []

- name: follow-table-with-a-cursor
  about: A changed foreign key moves its edge, and a deleted row goes, though the cursor shows no deletes.
  files:
    schema.groovy: *schema
    struct.json: |
      {"version": "2.0", "structs": [{"id": "ports", "input": {"type": "jdbc", "vendor": "sqlite", "url": "sqlite:///db.sqlite", "table": "port"},
        "vertices": [{"label": "port", "selected": ["name"]}],
        "edges": [{"label": "route", "source": ["name"], "target": ["hub"], "selected": ["name", "hub"]}]}]}
    pipeline.yaml: "defaults: {kind: snapshot, cursor_column: changed}\n"
    db.sqlite:
      sql: |
        create table port(name text primary key, hub text, changed integer);
        insert into port values ('Arn', 'Bel', 1), ('Bel', 'Cor', 2), ('Cor', 'Arn', 3), ('Dun', 'Arn', 4);
  runs:
    - *run
    - {args: *incremental, files: {db.sqlite: {sql: "update port set hub = 'Cor', changed = 5 where name = 'Arn'; delete from port where name = 'Dun';"}}}
  vertices: *three_ports
  edges:
    - [route, [port, Arn], [port, Cor], {}]
    - [route, [port, Bel], [port, Cor], {}]
    - [route, [port, Cor], [port, Arn], {}]

- name: follow-emptied-input-stops
  about: An export that came out empty removes nothing.
  files: *harbour
  runs:
    - *run
    - {args: *incremental, files: {ports.csv: "name\n"}, exit: 1, says: [allow-removals]}
  vertices: *three_ports
  edges: &both_routes
    - [route, [port, Arn], [port, Bel], {n: 10}]
    - [route, [port, Bel], [port, Cor], {n: 5}]

- name: follow-emptied-input-when-allowed
  about: The flag lets it through.
  files: *harbour
  runs:
    - *run
    - {args: [-f, pipeline.yaml, --allow-removals, "true"], files: {routes/1.csv: "a,b,n\n"}}
  vertices: *three_ports
  edges: []

- name: follow-stopped-read-takes-nothing-back
  about: A corrected file that reaches the error limit leaves the earlier version in place.
  files: *harbour
  runs:
    - *run
    - {args: *incremental, files: {routes/1.csv: "a,b,n\nArn,Bel,ten\n"}, exit: 1}
  vertices: *three_ports
  edges: *both_routes

- name: follow-vanished-column-is-an-error
  about: A selected column that the input no longer has does not blank its property.
  files:
    schema.groovy: *schema
    struct.json: |
      {"version": "2.0", "structs": [{"id": "ports", "input": {"type": "file", "path": "ports.csv", "format": "CSV"},
        "vertices": [{"label": "port", "selected": ["name", "coast"]}]}]}
    pipeline.yaml: *snapshot
    ports.csv: "name,coast\nArn,north\n"
  runs:
    - *run
    - {args: *incremental, files: {ports.csv: "name,shore\nArn,north\n"}, exit: [1, 2], says: [coast]}
  vertices:
    - [port, [Arn], {name: Arn, coast: north}]
  edges: []

- name: follow-spoiled-rows-remove-nothing
  about: With no error limit, rows that a new export spoiled are not taken for deleted ones.
  files:
    schema.groovy: *schema
    struct.json: *folder
    pipeline.yaml: "limits: {}\ndefaults: {kind: snapshot}\n"
    in/1.csv: "name,n\nArn,1\nBel,2\n"
  runs:
    - *run
    - {args: *incremental, files: {in/1.csv: "name,n\nArn,1\nBel,two\n"}, exit: 1, says: [allow-removals]}
  vertices: *as_first_loaded
  edges: []

- name: follow-inbox-name-used-again
  about: A name that was seen gone and comes back with other content is a new delivery. An empty inbox is no error.
  files:
    schema.groovy: *schema
    struct.json: *summed
    pipeline.yaml: "defaults: {kind: inbox}\n"
    in/export.csv: "name,n\nArn,1\n"
  runs:
    - *run
    - {args: *incremental, files: {in/export.csv: null}}
    - {args: *incremental, files: {in/export.csv: "name,n\nArn,10\n"}}
  vertices:
    - [port, [Arn], {name: Arn, n: 11}]
  edges: []
