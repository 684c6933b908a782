"""All that is written for speed or uses torch's private parts, each with its plain twin."""
