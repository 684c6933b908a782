"""Human evaluation: the forms that raters fill in, and the statistics of their answers."""
