"""Validated models, moments and samples, and the standard random ensembles."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["ensembles"])
