"""What a data-bin stores, the corpora that it is made from, and the steps that make it."""
