"""One HTML file with the scores, the probes and a browser of sentences."""
