"""A model as one folder, and translation from a photograph and raw text."""
