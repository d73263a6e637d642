"""Write docs/rules.md from the rules, and docs/api.md from the constructs' signatures and docstrings."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

from pcs_preflight import RULES, Severity
from pcs_preflight.declaration.records import render_record

from .offline import go_offline
from .rule_examples import DESCRIBED, EXAMPLES, Example

DOCS = Path(__file__).parents[1] / "docs"
_RULES_INTRODUCTION = """\
# Rules

<!-- Written by `make docs`. Edit the rules, not this page. -->

Synth, the deploy check and `pcs-preflight` run the same rules. Ids are stable, and a waiver names one.

| Severity | Meaning | Blocks |
|---|---|---|
| error | PCS would refuse it, a node would drain, a daemon would exit, or it claims hardware that is not there | yes |
| warning | The node works, but loses something or misleads | with `strict` |
| unknown | A fact is missing or only inferred, or a value is unresolved. It is never a pass | with `strict` |
| info | Worth knowing | no |

`strict` lets an unresolved value through if the deploy check will see it.

One cause gives one finding: once a resource has an error, its consequences are not listed too, even if the
error is waived.

Text is refused beyond these limits: 1,024 files in a record, 256 `Gres` entries, core number 65,535, and
65,536 characters in a value.
"""
_API_INTRODUCTION = """\
# API reference

<!-- Written by `make docs`. Edit the docstrings, not this page. -->

Everything here is imported from `pcs_constructs`. [The guide](guide.md) shows it in use. Wrong input raises
`DeclarationError`, a `ValueError` that names the construct, the prop and the fix.

```python
cluster = Cluster(stack, "Cluster", vpc=vpc)
group = ComputeNodeGroup(stack, "Cpu", cluster=cluster, instance_types=[ec2.InstanceType("c7i.large")])
Queue(stack, "Batch", cluster=cluster, node_groups=[group])
```
"""


def _declaration(example: Example) -> Iterator[str]:
    for group in example.deployment.node_groups:
        yield " ".join(map(str, group.instance_types))
        yield from (f"  {render_record(record)}" for record in group.records)
        yield from (f"  {name}={value}" for name, value in group.settings)
    if example.note:
        yield f"# {example.note}"


def rules_page() -> str:
    parts = [_RULES_INTRODUCTION]
    for severity in Severity:
        parts.append(f"## Severity: {severity}\n")
        for rule in sorted(rule for rule in RULES.values() if rule.severity is severity):
            parts.append(f"### {rule.id}\n\n{rule.summary}.\n")
            if rule.id in DESCRIBED:
                parts.append(f"Example: {DESCRIBED[rule.id]}\n\n{rule.effect} **Fix:** {rule.fix}\n")
                continue
            example = EXAMPLES[rule.id]
            finding = next(finding for finding in example.findings() if finding.rule == rule.id)
            parts.append("```text\n" + "\n".join(_declaration(example)) + "\n```\n")
            parts.append(f"> {finding.message}\n>\n> **Fix:** {finding.fix}\n".replace("<", "&lt;"))
    return "\n".join(parts)


def _arguments(owner: Any) -> list[tuple[str, str, str]]:
    """(name, type, default) as the source spells them, for a function or a dataclass."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0]
    found: list[tuple[str, ast.expr | None, ast.expr | None]] = []
    if isinstance(tree, ast.FunctionDef):
        spec = tree.args
        defaults = [None] * (len(spec.args) - len(spec.defaults)) + [*spec.defaults, *spec.kw_defaults]
        found += [(a.arg, a.annotation, d) for a, d in zip(spec.args + spec.kwonlyargs, defaults, strict=True)]
        found += [(stars + a.arg, a.annotation, None) for stars, a in (("*", spec.vararg), ("**", spec.kwarg)) if a]
    else:
        fields = [node for node in ast.iter_child_nodes(tree) if isinstance(node, ast.AnnAssign)]
        found += [(ast.unparse(node.target), node.annotation, node.value) for node in fields]
    return [
        (
            name,
            ast.unparse(kind).replace("'", "").replace("props.", "").removesuffix(" | None"),
            ast.unparse(default) if default else "",
        )
        for name, kind, default in found
        if kind and name not in ("_", "origins")
    ]


def _describe(call: str, owner: Any, documented: Any) -> Iterator[str]:
    text, *entries = re.split(r"\n:param ", inspect.getdoc(documented) or "")
    meanings = {name: " ".join(meaning.split()) for name, _, meaning in (e.partition(": ") for e in entries)}
    arguments = _arguments(owner)
    required = [name for name, _, default in arguments if not default]
    shown = ", ".join(required + ["..."] * (len(required) < len(arguments)))
    yield f"### `{call}({shown})`\n\n{text.strip()}\n"
    rows = [
        f"| `{name}` | `{kind}` | {f'`{default}`' if default else ''} | {meanings.get(name.lstrip('*'), '')} |"
        for name, kind, default in ((n, k.replace("|", "\\|"), d) for n, k, d in arguments)
        if name not in ("scope", "id")
    ]
    if rows and not meanings:
        spelled = (f"`{name}: {kind}{f' = {default}' * bool(default)}`" for name, kind, default in arguments)
        yield f"Arguments: {', '.join(spelled)}.\n"
    elif rows:
        yield "\n".join(["| Argument | Type | Default | Meaning |", "|---|---|---|---|", *rows]) + "\n"


def _describe_class(name: str, kind: type) -> Iterator[str]:
    yield f"## {name}\n"
    members = {key: value for key, value in vars(kind).items() if not key.startswith("_")}
    has_factories = any(isinstance(member, classmethod) for member in members.values())
    is_dataclass = "__dataclass_fields__" in vars(kind)
    if ":param" in (kind.__doc__ or "") and not has_factories:
        yield from _describe(name, kind if is_dataclass else vars(kind)["__init__"], kind)
    else:
        yield f"{inspect.getdoc(kind)}\n"
    if issubclass(kind, Enum):
        yield ", ".join(f"`{member.name}`" for member in kind) + "\n"
        return
    if kind.__base__ and kind.__base__.__name__ == f"I{name}":
        yield f"It also has everything of [I{name}](#i{name.lower()}).\n"
    for key, member in members.items():
        function = getattr(member, "__func__", member)
        if isinstance(member, property) and member.__doc__:
            yield f"### `.{key}`\n\n{member.__doc__}\n"
        elif inspect.isfunction(function) and function.__name__ != key:
            yield f"### `.{key}(id, ...)`\n\n{function.__doc__}\n"
        elif inspect.isfunction(function):
            yield from _describe(f"{name * (function is not member)}.{key}", function, function)


def api_page() -> str:
    import pcs_constructs

    first = [
        "Cluster",
        "ICluster",
        "ComputeNodeGroup",
        "IComputeNodeGroup",
        "Queue",
        "IQueue",
        "Gpus",
        "Gres",
        "Topology",
    ]
    names = first + [name for name in pcs_constructs.__all__ if name not in (*first, "DeclarationError")]
    sections = (part for name in names for part in _describe_class(name, getattr(pcs_constructs, name)))
    return "\n".join([_API_INTRODUCTION, *sections])


PAGES = {"rules.md": rules_page, "api.md": api_page}

if __name__ == "__main__":
    go_offline()
    for page, write in PAGES.items():
        (DOCS / page).write_text(write())
