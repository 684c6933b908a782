"""The ordinal mixed model against R's clmm, on simulated ratings."""

import shutil
import time

import numpy as np

from benchmarks.speed.processes import watch
from benchmarks.speed.setting import Setting
from fairseq_mmt.common.files import write_lines
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.research.studies.ordinal import fit_ordinal
from tests.helpers.simulated import CLMM, simulated_ratings


def measure(setting: Setting) -> Table:
    lines = simulated_ratings()
    raters, items, kinds, lengths, ratings = np.array([line.split(",") for line in lines[1:]]).T
    predictors = np.column_stack([kinds == "translation", lengths.astype(float)])
    start = time.perf_counter()
    fit = fit_ordinal(ratings, predictors, [raters, items])
    seconds = time.perf_counter() - start
    fits = {"ours": [*fit.coefficients, *fit.standard_errors, fit.log_likelihood, seconds]}
    if shutil.which("Rscript"):
        write_lines(setting.out / "fit.R", [CLMM])
        write_lines(setting.out / "simulated.csv", lines)
        said = watch("Rscript", setting.out / "fit.R", setting.out / "simulated.csv").output
        fits["clmm"] = [*map(float, said.split()[-6:])]
    header = ["fit", "type", "length", "SE of type", "SE of length", "log-likelihood", "seconds"]
    return Table(header, [[name, *(f"{v:.4f}" for v in own)] for name, own in fits.items()])
