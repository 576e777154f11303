"""Lists of items. `pipeline/ranking.py` runs the default list's stages, one folder each."""
