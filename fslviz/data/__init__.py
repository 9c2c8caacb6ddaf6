"""Data sets as tables, their pictures, and the episodes drawn from them."""
