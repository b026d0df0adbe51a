"""Random walks on graphs: where they settle, how fast, and the evidence for it.

The public names are listed in __init__.pyi. They load on first use, so that planning a study and
`walklab --help` never pay for SciPy.
"""

import lazy_loader

__version__ = "0.5.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
