"""Raw text to a model's pieces and back."""
