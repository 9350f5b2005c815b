"""What the links to a simulated core share."""

from dataclasses import replace

from gatelearn.hdl.config import CoreConfig
from gatelearn.hdl.core import Core
from gatelearn.hdl.protocol import LinkError


def portable_core(config: CoreConfig) -> Core:
    """Simulators have no vendor primitives. Their portable twins take the same cycles."""
    return Core(replace(config, family="portable"))


def hung(config: CoreConfig, sent: int, received: int) -> LinkError:
    return LinkError(
        f"the simulated core hung: no word moved for {config.patience:,} cycles, after "
        f"{sent:,} words in and {received:,} out; write a waveform to see why"
    )
