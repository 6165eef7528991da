"""The Arrow tables that pass between sources, the transform and targets."""

import os

# Where this is unset, importing pandera sets it to "1" for Spark's sake, and Arrow then drops the offset of every
# Python datetime. Empty means off to Arrow and set to pandera, so it holds whichever of us is imported first.
os.environ["PYARROW_IGNORE_TIMEZONE"] = ""
