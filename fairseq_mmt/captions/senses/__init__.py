"""Chooses each noun's translation by the picture, the sentence, the glossary or the user."""
