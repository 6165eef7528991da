"""What Neo4j and FalkorDB share: how labels lie in a property graph, and the Cypher that reads and stores them."""
