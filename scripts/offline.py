"""Cuts this process and its children off from any AWS account."""

import os
from pathlib import Path


def go_offline() -> None:
    for name in [name for name in os.environ if name.startswith(("AWS_", "CDK_DEFAULT_"))]:
        del os.environ[name]
    lines = Path(__file__).with_name("offline.env").read_text().splitlines()
    os.environ.update(line.partition("=")[::2] for line in lines if not line.startswith("#"))
