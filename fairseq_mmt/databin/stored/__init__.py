"""The data-bin on disk: each part has its reader and its writer in one file. NumPy only."""
