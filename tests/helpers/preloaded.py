"""What the commands' parent process loads once, so that none of its forks has to."""

import gc
import importlib
from importlib.metadata import entry_points

_SLOW_IMPORTS = """fairseq fairseq.trainer filelock pydantic.main sacrebleu sacremoses scipy.stats
sklearn.covariance spacy spacy.lang.en timm torch._dynamo torchvision
transformers.models.auto.processing_auto transformers.models.owlvit.modeling_owlvit
peft transformers.models.t5.modeling_t5 transformers.models.marian.modeling_marian
transformers.models.m2m_100.modeling_m2m_100 transformers.models.siglip.modeling_siglip"""

for name in _SLOW_IMPORTS.split():
    importlib.import_module(name)
importlib.import_module("simplemma").lemmatize("hüte", "de")  # reads its dictionary
COMMANDS = {each.name: each for each in entry_points(group="console_scripts")}
# A fork's collector would otherwise visit, and so copy, every page of this.
gc.freeze()
