"""Write api.md from the package's signatures and docstrings: `python docs/make_api.py`."""

import importlib
import inspect
from collections.abc import Iterator
from pathlib import Path

MODULES = (
    "",
    ".families",
    ".envs",
    ".envs.alzheimers",
    ".models",
    ".agents",
    ".explore",
    ".bounds",
    ".solvers",
    ".learn",
    ".plot",
    ".testing",
)
CONSTRUCTED = ("Session", "LatentModel", "Log")
WITH_METHODS = (
    "Comparison",
    "Identification",
    "Simulation",
    "Sweep",
    "Gradient",
    "Tuning",
    "Calibration",
    "Session",
)


def call(name: str, thing: object) -> str:
    def argument(parameter: inspect.Parameter) -> str:
        default = parameter.default
        if default is parameter.empty:
            return {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(
                parameter.kind, ""
            ) + parameter.name
        plain = default is None or isinstance(default, str | int | float | tuple)
        return f"{parameter.name}={repr(default) if plain else '…'}"

    parameters = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
    keyword = next((i for i, p in enumerate(parameters) if p.kind == p.KEYWORD_ONLY), None)
    texts = list(map(argument, parameters))
    return f"{name}({', '.join(texts if keyword is None else [*texts[:keyword], '*', *texts[keyword:]])})"


def row(name: str, thing: object) -> str:
    summary = " ".join((inspect.getdoc(thing) or "").split("\n\n")[0].split())
    return f"| `{name}` | {summary.replace('|', '&#124;').replace('*', '&#42;')} |"


def rows(suffix: str) -> Iterator[str]:
    module = importlib.import_module(f"jaxbandits{suffix}")
    defined = [n for n, x in vars(module).items() if getattr(x, "__module__", None) == module.__name__]
    for name in sorted(getattr(module, "__all__", defined), key=str.lower):
        thing = getattr(module, name)
        if name.startswith("_") or not callable(thing):
            continue
        built_by_users = suffix or not inspect.isclass(thing) or name in CONSTRUCTED
        yield row(call(name, thing) if built_by_users else name, thing)
        for method, member in inspect.getmembers(thing, inspect.isroutine) if name in WITH_METHODS else ():
            if (
                not method.startswith("_")
                and method not in ("costs", "columns")
                and "jaxbandits" in (getattr(member, "__module__", "") or "")
            ):
                yield row(call(f"{name}.{method}", member), member)


def page() -> str:
    lines = [
        "# API reference",
        "",
        "After `import jaxbandits as jb`. `help()` on a name gives its formula and arguments.",
    ]
    for suffix in MODULES:
        lines += ["", f"## `jb{suffix}`", "", "| name | what it is |", "| --- | --- |", *rows(suffix)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
