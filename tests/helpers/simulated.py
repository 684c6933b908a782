"""Simulated ratings of the size of Frank et al.'s study. No person gave them."""

import numpy as np

CLMM = """
library(ordinal)
d <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
d$rating <- ordered(d$rating)
took <- system.time(m <- clmm(rating ~ type + length + (1|participant) + (1|item), data = d))
cat(coef(summary(m))[c("typetranslation", "length"), 1:2], logLik(m), took[["elapsed"]])
"""


def simulated_ratings(seed=1, items=200):
    chance, lines = np.random.default_rng(seed), ["participant,item,type,length,rating"]
    raters = chance.normal(0, 2.5, 49)
    for item in range(items):
        length, kind = chance.integers(5, 20), item % 2
        own = chance.normal(0, 1.3) + 0.4 * kind + 0.08 * length
        for rater in chance.choice(49, 10, replace=False):
            rating = 1 + np.searchsorted(
                [-6, -4, -2.5, -1, 0.5, 2.5], own + raters[rater] + chance.logistic()
            )
            lines.append(
                f"p{rater},i{item},{('description', 'translation')[kind]},{length},{rating}"
            )
    return lines
