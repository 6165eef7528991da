# yaml-language-server: $schema=../../docs/pipeline.schema.json
# Set KAFKA_SERVERS to the host:port of a broker with these topics, then start the sensors in the UI.
#   accounts   {"iban": "XX01", "owner": "Ilse"}
#   payments   XX01,XX02,1250
needs: KAFKA_SERVERS
defaults:
  brokers: ${KAFKA_SERVERS}
  group: payments-graph
  kind: log
  sensor: {running: false, interval_seconds: 10}
structs:
  accounts:
    topic: accounts
    vertices:
      - {label: account, key: iban, properties: [owner]}
  payments:
    topic: payments
    header: [payer, payee, cents]
    columns: {cents: int}
    endpoints: wait  # A payment may arrive before its accounts.
    edges:
      - {label: paid, from: {account: payer}, to: {account: payee}, properties: [cents], merge: {cents: sum}}
