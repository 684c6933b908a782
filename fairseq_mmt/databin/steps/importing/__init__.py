"""Features and corpora that researchers already have. No reader here runs a pickle."""
