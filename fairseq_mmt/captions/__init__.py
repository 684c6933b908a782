"""The caption translator: its stages, and around them its file formats, jobs and server."""
