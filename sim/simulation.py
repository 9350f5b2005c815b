"""What the links to a simulated core share."""

import inspect
import sys
from dataclasses import replace

from gatelearn.hdl.config import CoreConfig
from gatelearn.hdl.core import Core
from gatelearn.hdl.protocol import LinkError


def portable_core(config: CoreConfig) -> Core:
    """Simulators have no vendor primitives. Their portable twins take the same cycles."""
    return Core(replace(config, family="portable"))


def design_key(config: CoreConfig) -> object:
    """For a cache. A rule from outside the package is not among our sources, so it is added."""
    source = inspect.getsource(sys.modules[type(config).__module__])
    return replace(config, family="portable"), source


def hung(config: CoreConfig, sent: int, received: int) -> LinkError:
    return LinkError(
        f"the simulated core hung: no word moved for {config.patience:,} cycles, after "
        f"{sent:,} words in and {received:,} out; write a waveform to see why"
    )
