"""Where candidates come from. Each file's `Step` adds to `scores`, or nominates items."""

from ..pipeline.steps import import_all

import_all(__name__, __path__)
