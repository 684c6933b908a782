"""The steps that take files as users have them to a data-bin."""
