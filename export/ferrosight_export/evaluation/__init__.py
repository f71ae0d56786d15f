"""Score a model on labelled pictures, beside another."""
