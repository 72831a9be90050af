"""iobound.Loader. Its other half is cmd/iobound/internal/feed.

The hook for a traced job loads this package under another name, so its imports are relative.
"""

from .epoch import BadImageError
from .loader import Loader

__all__ = ["BadImageError", "Loader"]
