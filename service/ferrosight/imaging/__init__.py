"""Reading pictures, their luminance and their geometry."""
