"""WordNet, and the vectors that describe its nodes."""
