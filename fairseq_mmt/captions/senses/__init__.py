"""Senses: which term the picture, the glossary or a wish asks for."""
