import pytest

from tests.emulator.chain import emulators


@pytest.fixture(scope="package")
def bootstrapped():
    with emulators() as aws:
        aws.bootstrap()
        yield aws


@pytest.fixture
def aws(bootstrapped):
    """The emulators, with an empty journal and no fault left over."""
    bootstrapped.pcs.journal.clear()
    yield bootstrapped
    bootstrapped.ec2.fault = bootstrapped.pcs.before_change = None
