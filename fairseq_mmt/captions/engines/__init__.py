"""Engines write candidates for a sentence. They know no files and no markup."""
