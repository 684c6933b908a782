"""What a trained model does with the picture: the probes and the report."""
