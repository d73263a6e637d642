"""Every option, and the help that is meant to be enough for using each command."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from .terminal import printable

_STATUS = "exit status: 0 nothing blocks, 1 something blocks, 2 an input could not be read"

_CHECK = """\
Check node groups against the hardware of their instance types. Needs no credentials.

PATH is told apart by its content. `-` is standard input.
  a cdk.out folder           all its stacks, stages and nested stacks together
  a CloudFormation template  JSON or YAML
  AWS CLI JSON               for create-, update- or get-compute-node-group
  a Terraform plan or state  from `terraform show -json`, with awscc_pcs_* resources
  gres.conf lines            with --instance-type, --slurm-version and --setting

An error blocks. A warning, or an unknown (a fact or value is missing), blocks with --strict."""
_CHECK_EXAMPLES = f"""\
examples:
  pcs-preflight check cdk.out
  pcs-preflight check cluster.yaml --parameter GpuType=g6e.12xlarge
  pcs-preflight check groups/*.json --slurm-version 26.05 --format json
  terraform show -json plan | pcs-preflight check -
  pcs-preflight check gres.conf --instance-type p5.48xlarge --slurm-version 26.05 \\
      --setting Gres=gpu:H100:8

{_STATUS},
or no input holds a node group"""

_EXPLAIN = """\
Draw an instance type's packages, NUMA domains, L3 caches and GPUs, with the evidence for each.
Then show what PCS discovers by itself, the overrides that are valid, MIG layouts and code to paste."""
_EXPLAIN_EXAMPLES = """\
examples:
  pcs-preflight explain hpc7a.96xlarge
  pcs-preflight explain p5.48xlarge --slurm-version 25.11 --svg p5.svg"""

_AUDIT = """\
Check a running cluster with its node groups and queues. It only reads, and needs boto3
(pip install 'pcs-cdk[live]') and pcs:GetCluster, ListComputeNodeGroups, GetComputeNodeGroup,
ListQueues and GetQueue."""
_AUDIT_EXAMPLES = f"""\
examples:
  pcs-preflight audit research --profile hpc --region us-east-2
  pcs-preflight audit research --slurm-version 26.05    what would an upgrade change or drain?

{_STATUS}"""

_RECORD = """\
Print the change record of each node group that overrides what PCS would discover: the previous
view, the intent, the new declaration and the evidence.

PATH is anything that `check` takes, or a stored JSON record."""
_RECORD_EXAMPLES = """\
examples:
  pcs-preflight record cdk.out > change.md
  pcs-preflight record cdk.out --format json > change.json
  pcs-preflight record change.json --evidence boot.json note.json

exit status: 0 printed, 2 an input could not be read, or evidence belongs to no record"""

_CAPTURE = """\
Write a hardware file for an instance type that the catalog lacks or has wrong. Pass it to
--hardware, or to the constructs' hardware=.

Without --lscpu and --nvidia-smi it reads the machine that it runs on. SMT may be on or off."""
_CAPTURE_EXAMPLES = """\
examples:
  pcs-preflight capture --output hardware.json          on the node itself

  lscpu -J > lscpu.json; nvidia-smi -q -x > gpus.xml    on the node, and then anywhere:
  pcs-preflight capture --instance-type p5e.48xlarge --lscpu lscpu.json --nvidia-smi gpus.xml"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}\nSee `{self.prog} --help`.\n")


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"pcs-preflight {version('pcs-cdk')}")
        parser.exit()


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="pcs-preflight",
        description="Check AWS PCS GRES and CPU topology settings against the hardware, before a node boots.",
        epilog="`pcs-preflight COMMAND --help` has each command's options and examples.",
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, title="commands")
    for name, summary, description, examples, add_options in (
        ("check", "check templates, plans, API JSON or gres.conf", _CHECK, _CHECK_EXAMPLES, _check),
        ("explain", "draw an instance type and list its overrides", _EXPLAIN, _EXPLAIN_EXAMPLES, _explain),
        ("audit", "check a running cluster, or its upgrade", _AUDIT, _AUDIT_EXAMPLES, _audit),
        ("record", "print the change records of overrides", _RECORD, _RECORD_EXAMPLES, _record),
        ("capture", "write a hardware file from a real node", _CAPTURE, _CAPTURE_EXAMPLES, _capture),
    ):
        add_options(commands.add_parser(name, help=summary, description=description, epilog=examples))
    options, rest = parser.parse_known_args(arguments)
    # argparse takes paths in one run only, and people put options between them.
    if rest and ("paths" not in options or any(word.startswith("-") and word != "-" for word in rest)):
        commands.choices[options.command].error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        options.paths += rest
    return options


def _check(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser)
    _add_verdict_options(parser)
    _add_account(parser, "also ask EC2 about the instance types, subnets and AMIs; needs boto3")


def _record(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser)
    parser.add_argument(
        "--evidence",
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="boot evidence from a node, or the JSON of pcs-allocation-note, to add to its record",
    )
    parser.add_argument("--format", choices=("markdown", "json"), default="markdown", help="default: markdown")
    _add_waivers_and_hardware(parser)


def _audit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cluster", metavar="CLUSTER", help="the cluster's name, ID or ARN")
    _add_version(parser, "check as if the cluster ran this version, and show what would change")
    _add_verdict_options(parser)
    _add_account(parser, "also ask EC2 about the instance types, subnets, AMIs and launch templates")


def _explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("instance_type", metavar="INSTANCE_TYPE", type=_instance_type, help="e.g. p5.48xlarge")
    _add_version(parser, "the cluster's Slurm version (default: %(default)s)", "26.05")
    parser.add_argument("--svg", metavar="FILE", help="also write the drawing as SVG; `-` prints only that")
    _add_hardware(parser)


def _capture(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--instance-type",
        metavar="TYPE",
        type=_instance_type,
        help="the type that was captured (default: what this machine's firmware says)",
    )
    parser.add_argument("--lscpu", metavar="FILE", help="the output of `lscpu -J`, or of plain `lscpu`")
    gpus = parser.add_mutually_exclusive_group()
    gpus.add_argument("--nvidia-smi", metavar="FILE", help="the output of `nvidia-smi -q -x`")
    gpus.add_argument("--no-gpus", action="store_true", help="record that the type has no GPU")
    parser.add_argument(
        "--output", metavar="FILE", help="create this hardware file or add to it (default: standard output)"
    )


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file, a cdk.out folder, or -")
    _add_version(parser, "the Slurm version, such as 26.05; replaces the one in the files")
    parser.add_argument(
        "--instance-type",
        metavar="TYPE",
        action="append",
        default=[],
        type=_instance_type,
        help="for groups that name no type, or an unresolved one; repeatable",
    )
    for name, purpose in (
        ("--parameter", "a template parameter, in place of its default"),
        ("--setting", "a Slurm setting beside gres.conf lines, such as Gres=gpu:8; works without PATH too"),
    ):
        parser.add_argument(
            name, metavar="KEY=VALUE", action="append", default=[], type=_pair, help=f"{purpose}; repeatable"
        )


def _add_version(parser: argparse.ArgumentParser, purpose: str, default: str | None = None) -> None:
    parser.add_argument("--slurm-version", metavar="VERSION", type=_version, default=default, help=purpose)


def _add_verdict_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=("text", "json", "sarif"),
        default="text",
        help="text for people (default), json for scripts, sarif for code review",
    )
    parser.add_argument("--strict", action="store_true", help="block on warnings and unknowns too")
    _add_waivers_and_hardware(parser)


def _add_waivers_and_hardware(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--waive",
        metavar="RULE[=REASON]",
        action="append",
        default=[],
        help="show this rule's findings as waived, so that they do not block; repeatable",
    )
    _add_hardware(parser)


def _add_hardware(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hardware",
        metavar="FILE",
        action="append",
        default=[],
        help="facts from `pcs-preflight capture`, which win over the catalog; repeatable",
    )


def _add_account(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--live", action="store_true", help=purpose)
    parser.add_argument("--profile", help="the AWS profile (default: as for the AWS CLI)")
    parser.add_argument("--region", help="the AWS Region (default: as for the AWS CLI)")


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key.strip() or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key.strip(), value.strip()


def _version(text: str) -> str:
    if not re.fullmatch(r"[0-9]{2}\.[0-9]{2}(\.[0-9]+)?", text.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a Slurm version such as 26.05 or 25.11")
    return text.strip()


def _instance_type(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty; give a type such as p5.48xlarge")
    return text.strip().lower()
