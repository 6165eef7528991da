"""What Neo4j and FalkorDB share: how labels are stored, and the Cypher that reads and writes them."""
