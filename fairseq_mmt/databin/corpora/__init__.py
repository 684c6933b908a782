"""Reads corpora as users have them into sentences."""
