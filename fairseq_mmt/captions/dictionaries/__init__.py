"""Finds and reads the dictionaries that give a noun its senses."""
