"""Scores for translations, and their significance. No torch."""
