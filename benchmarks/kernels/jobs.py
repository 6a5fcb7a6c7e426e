"""The cases that are timed beside experts. Their modules import torch, so their names are read from the text."""

import importlib
import re
from pathlib import Path

FAMILIES = "contractions", "rows", "windows", "movement", "all_pairs", "scatter"
# The versions of our kernel, by their names for --options: the column of each, and what it is compiled with.
VERSIONS = {
    "default": ("cudapy", {}),
    "reorder": ("reorder", {"reorder": True}),
    "fastmath": ("fastmath", {"fastmath": True}),
}


def families_by_case(suite):
    texts = {family: (Path(__file__).parent / suite / f"{family}.py").read_text() for family in FAMILIES}
    return {name: family for family in FAMILIES for name in re.findall(r"^@case\b.*\ndef (\w+)", texts[family], re.M)}


JOBS = {suite: families_by_case(suite) for suite in ("expert", "fresh", "fresh2", "fresh3", "fresh4", "fresh5")}


def build(name, device="cuda", tiny=False, fill=True):
    """The `Job` of a case of any suite, with its tensors on `device`. With `fill` off only their shapes count."""
    from kernels.expert.setup import Tensors

    for suite, families in JOBS.items():
        if name in families:
            case = getattr(importlib.import_module(f"kernels.{suite}.{families[name]}"), name)
            tensors = Tensors(device, fill)
            job = case.build(tensors, *(case.tiny if tiny else case.full))
            job.tensors = tensors
            return job
    raise ValueError(f"no such case: {name}; the cases are {', '.join(key for keys in JOBS.values() for key in keys)}")
