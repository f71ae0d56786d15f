"""Camera inspection for iron and steel plants."""
