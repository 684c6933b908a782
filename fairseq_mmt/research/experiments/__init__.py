"""Named systems and recipes, run through the ordinary fairseq commands."""
