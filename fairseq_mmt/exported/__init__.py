"""A trained model as one folder: writing it, and translating with it."""
