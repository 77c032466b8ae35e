"""From what a device sends to packed bits."""
