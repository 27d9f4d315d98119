"""A study's models, from saved files."""

from pathlib import Path
from typing import Any

from jaxbandits.io.models import load_model
from jaxbandits.io.settings import within
from jaxbandits.models import FittedModel


def inline(settings: dict[str, Any], folder: Path) -> None:
    """Replace each `model = "path"` by the model's values. The model says whether lower is better."""
    methods = settings.get("method")
    environment: Any = settings.get("environment")
    for table in [environment, *(methods if isinstance(methods, list) else [])]:
        if not isinstance(table, dict) or not isinstance(table.get("model"), str):
            continue
        with within(f"model {table['model']!r}"):
            fitted = load_model(folder / Path(table.pop("model")).expanduser())
            if not isinstance(fitted, FittedModel):
                raise ValueError("a study takes models of subtypes; use a continuous model from Python")
            if settings.setdefault("minimize", fitted.minimize and table is environment) != fitted.minimize:
                raise ValueError(
                    f"it was fitted with minimize = {str(fitted.minimize).lower()}; the study must agree"
                )
            if isinstance(environment, dict) and environment.setdefault("labels", fitted.arms) != fitted.arms:
                raise ValueError(
                    f"its arms are {', '.join(fitted.arms):.200}; the environment's labels must match"
                )
        values = vars(fitted.model) | {"means": fitted.effects, "labels": None, "minimize": None}
        if fitted.minimize and fitted.model.slopes is not None:
            values["slopes"] = -fitted.model.slopes
        values = {key: x if isinstance(x, str) else x.tolist() for key, x in values.items() if x is not None}
        if table is environment:
            table.update({"kind": "latent"} | values | table)
        else:
            table["model"] = values
