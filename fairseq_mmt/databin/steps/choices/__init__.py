"""Finds the words whose translation the photograph decides, and what its describers chose."""
