# yaml-language-server: $schema=../../docs/pipeline.schema.json
# A PostgreSQL table, followed through Debezium's events. `make demo-changes` starts all that it needs.
needs: KAFKA_SERVERS
structs:
  staff:
    brokers: ${KAFKA_SERVERS}
    topic: shop.public.staff
    changes: debezium
    kind: snapshot  # The graph equals the table that the events describe.
    sensor: {interval_seconds: 5, running: false}
    endpoints: wait  # A boss may have left.
    vertices:
      - {label: Employee, key: id, properties: [name, hired, seen, cv]}
      - {label: Team, key: name, properties: {name: team, payroll: pay}, merge: {payroll: sum}}
    edges:
      - {label: REPORTS_TO, from: {Employee: id}, to: {Employee: boss}}
      - {label: WORKS_IN, from: {Employee: id}, to: {Team: team}}
