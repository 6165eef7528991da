# yaml-language-server: $schema=../../pipeline.schema.json
defaults:
  kind: snapshot  # Rows that change or go in a file do so in the graph.
structs:
  books:
    path: books.csv
    columns: {pages: int}
    vertices:
      - {label: Book, key: title, properties: [pages]}
    rules:
      - {property: pages, min: 1}
  citations:
    path: citations.csv
    columns: {page: int}
    edges:
      - {label: CITES, from: {Book: from}, to: {Book: to}, properties: [page]}
