"""From data files to trained models, and from models to files."""
