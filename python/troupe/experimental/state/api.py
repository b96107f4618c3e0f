"""The former name of `troupe.util.state`."""

import sys

from troupe.util import state

sys.modules[__name__] = state
