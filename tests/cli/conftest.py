import io
import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from pcs_preflight.cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def findings(self, severity=None):
        return [f for f in self.json["findings"] if severity in (None, f["severity"])]

    @property
    def verdicts(self):
        """What was found, apart from where."""
        return [(f["node_group"], f["rule"], f["severity"], f["message"]) for f in self.findings()]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def preflight(capsys, monkeypatch):
    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def check(preflight):
    return lambda *arguments, **keywords: preflight("check", *arguments, "--format", "json", **keywords)


@pytest.fixture
def write():
    def write_file(name, content):
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return write_file
