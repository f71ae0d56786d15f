"""Scenes with known truth, for the demo, the training and the tests."""
