"""Cross-validated search."""
