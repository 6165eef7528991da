# yaml-language-server: $schema=../../docs/pipeline.schema.json
structs:
  customers:
    path: customers.csv
    kind: snapshot  # Rows that change or go in the file do so in the graph.
    columns: {id: int, joined: date}
    vertices:
      - {label: Customer, key: id, properties: {name: "first || ' ' || last", joined: joined}}
    edges:
      - {label: REFERRED, from: {Customer: referrer}, to: {Customer: id}}
  orders:
    path: orders/*.jsonl
    kind: inbox  # A corrected file replaces its rows, and one that is moved away keeps them.
    columns: {item.grams: int}
    where: status = 'paid'
    vertices:
      - {label: Tea, each: items, key: name, properties: {name: lower(item.tea)}}
    edges:
      - label: BOUGHT
        each: items
        from: {Customer: customer}
        to: {Tea: lower(item.tea)}
        properties: {grams: item.grams}
        merge: {grams: sum}
