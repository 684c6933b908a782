"""Reviews: a file's rows, their translations, and what a person made of them."""
