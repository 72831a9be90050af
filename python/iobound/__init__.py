"""iobound's pipeline as a loader for PyTorch, and the code that iobound runs in the user's Python. Importing it does not import PyTorch."""

from .loader import BadImageError, Loader

__all__ = ["BadImageError", "Loader"]
