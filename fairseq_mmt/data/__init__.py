"""From a data-bin to batches: the text, and the inputs that models declare."""
