"""Bandits under a memory limit: the best finite automaton, and how far it falls short of perfect memory."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
