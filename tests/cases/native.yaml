# Native mappings. The rules are in docs/native.md.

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
