"""Studies: their cells, the work they need, and the tables that result."""
