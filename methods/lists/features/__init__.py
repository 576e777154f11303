"""What is measured of each candidate. Each file names its features, and its `Step` fills them in.

A feature may depend on the leaders, but on no other candidate: a filter must move no score.
"""

from ..pipeline.steps import import_all

import_all(__name__, __path__)
