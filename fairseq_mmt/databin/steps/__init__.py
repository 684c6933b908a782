"""From sentences to a data-bin, and all that is added to one: links, features, vectors, CCA."""
