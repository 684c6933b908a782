"""Takes a caption apart into plain sentences, and puts their translations back together."""
