import os

from hypothesis import settings

# The tests run a process a core, so threads within one would only get in each other's way.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
