"""The ready translator: pretrained parts, a dictionary, and no training."""
