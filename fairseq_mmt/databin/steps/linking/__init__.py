"""Automatic links: from a photograph and a sentence to regions with words on them."""
