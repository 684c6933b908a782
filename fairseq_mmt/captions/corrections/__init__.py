"""What people made of translations, and which caption and picture each belongs to.

The table job and the review page both keep and find their corrections through this package.
"""
