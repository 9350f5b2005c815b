"""From what a user asks for to an exported folder."""

from pathlib import Path

from gatelearn import testbench
from gatelearn.boards.export import Export, Lore, export_chip, export_core
from gatelearn.cores import Wanted
from gatelearn.hdl.bus.spi import ChipConfig
from gatelearn.hdl.config import Family
from gatelearn.hdl.protocol import Image
from gatelearn.models.chip import ChipClassifier


def on_bus(wanted: Wanted, bus: str, folder: Path, prefix: str, family: Family) -> Export:
    wanted.fixed["family"] = family
    model, config = wanted.estimator, wanted.config
    if not wanted.baked and wanted.fixed.get("norm") in ("l1", "lsup"):
        model.set_params(norm=wanted.fixed["norm"])
    twin = testbench.stand_in(model, config)
    image = wanted.image(config) or _settings_alone(twin.image(config), model)
    script = list(testbench.core_script(twin, config, carried=wanted.baked))
    lore = _lore(model) if wanted.baked else None
    return export_core(config, bus, folder, prefix, script, image, lore)


def spi_stand_in(config: ChipConfig, folder: Path, prefix: str) -> Export:
    return export_chip(config, folder, prefix, list(testbench.chip_script(config)))


def _settings_alone(image: Image, model: ChipClassifier) -> Image:
    """An empty core still starts with the model's parameters, but for those that data decides."""
    undecided = {name for name, value in model.get_params().items() if value is None}
    undecided |= {"min_classes", "seed"}
    settings = {name: value for name, value in image.settings.items() if name not in undecided}
    return Image(settings, image.entries[:0])


def _lore(model: ChipClassifier) -> Lore:
    scale = model.scale_
    ranges = list(zip(scale.low.tolist(), scale.high.tolist(), strict=True)) if scale else None
    return Lore([str(label) for label in model.categories_.tolist()], ranges)
