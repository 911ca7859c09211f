"""Starts the collector, then gives way to the sitecustomize that this one hides."""
import sys

import _certus_coverage

here = __file__.rpartition("/")[0]
sys.path[:] = [entry for entry in sys.path if entry != here]
this = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError as error:
    if getattr(error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, this)
