"""Find where a decision process stops learning too early, and the cheapest fix.

Each name is imported on first use, so that importing the package costs nothing.
"""

import lazy_loader

from underlearn.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
