"""Experiments on a trained model that show what it does with the picture."""
