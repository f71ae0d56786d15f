"""The web page: plain files that use only the public API."""
