"""The bundled models. Each ONNX file carries its own card."""

from pathlib import Path

PELLETS = Path(__file__).with_name("pellets.onnx")
SCRAP = Path(__file__).with_name("scrap.onnx")
