"""Change an ONNX file without the onnx package, which only the train extra has."""


def with_metadata(model, key, value):
    """Protocol buffers merge when joined, and a later entry of metadata_props wins."""
    return model + _field(14, _field(1, key.encode()) + _field(2, value.encode()))


def _field(number, content):
    size, length = len(content), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content
