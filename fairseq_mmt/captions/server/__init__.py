"""A web server around one translator: a page for people, and an API for programs."""
