"""Clean and restore. These know no model."""
