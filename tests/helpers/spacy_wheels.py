"""A spaCy pipeline as its makers release it, in a folder that serves as a mirror."""

import zipfile
from pathlib import Path


def release_pipeline(pipeline, name, mirror):
    import spacy

    release = f"{name}-{spacy.util.get_minor_version(spacy.__version__)}.0"
    saved = mirror / release / "pipeline"
    saved.parent.mkdir(parents=True)
    pipeline.to_disk(saved)
    with zipfile.ZipFile(mirror / release / f"{release}-py3-none-any.whl", "w") as wheel:
        for path in saved.rglob("*"):
            wheel.write(path, Path(name, release, path.relative_to(saved)))
