"""Scores for translations, and what they say about the picture."""
