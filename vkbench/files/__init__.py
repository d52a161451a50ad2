"""Users' own files: delimited text, spreadsheets, the binary formats of instruments, and DataFrames."""

from .reading import Inputs, Preview, preview, read, read_inputs, training_and_test
from .sources import SUFFIXES

__all__ = ["SUFFIXES", "Inputs", "Preview", "preview", "read", "read_inputs", "training_and_test"]
