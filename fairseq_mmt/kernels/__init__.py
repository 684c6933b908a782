"""Code that is written for speed or uses torch's private parts. Each has a plain fallback."""
