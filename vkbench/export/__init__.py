"""Models out: a JSON file, C source and a python-control system."""
