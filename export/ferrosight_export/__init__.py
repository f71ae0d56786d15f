"""Offline training in PyTorch, and export to ONNX. The service never imports this package."""
