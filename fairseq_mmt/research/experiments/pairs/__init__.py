"""Makes training pairs whose targets use the words that the describers of their picture used."""
