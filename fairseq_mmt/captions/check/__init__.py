"""Check: judges a candidate against its source, and asks for another."""
