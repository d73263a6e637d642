"""Change records: what an override replaces, why, with what, and on which evidence."""

from .document import change_records, read_record, with_observations
from .markdown import render_markdown

__all__ = ["change_records", "read_record", "render_markdown", "with_observations"]
