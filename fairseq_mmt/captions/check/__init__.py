"""Judges candidate translations against their source, and asks the engine for better ones."""
