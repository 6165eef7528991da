# yaml-language-server: $schema=../../docs/pipeline.schema.json
# Set KAFKA_SERVERS to the host:port of a broker with these topics, then start the sensors in the UI.
#   accounts   {"iban": "XX01", "owner": "Ilse"}
#   payments   XX01,XX02,1250
needs: KAFKA_SERVERS
defaults:
  sensor: {running: false, interval_seconds: 10}
