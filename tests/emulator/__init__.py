"""Local stand-ins for AWS, for the tests and `make demo`. Nothing here may import pytest."""
