"""Adds pictures and links to a data-bin that fairseq-preprocess made."""
