"""An image codec on a basis that Sanger's array learns. docs/codec.md describes the format."""
