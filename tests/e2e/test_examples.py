import pytest

from examples import existing_l1s, shared_cluster

from .small_stack import new_app


@pytest.mark.parametrize(("example", "groups"), [(shared_cluster, 2), (existing_l1s, 1)])
def test_the_example_deploys_with_every_group_checked_and_is_destroyed(aws, example, groups):
    before = dict(aws.pcs.resources)
    aws.ec2.calls.clear()
    app = new_app(aws)
    example.build(app)
    assembly = app.synth().directory

    run = aws.cdk("deploy", "--all", "--app", assembly, "--require-approval=never", "--method=direct")
    assert run.status == 0, run.output
    made = sorted(change.kind for change in aws.pcs.journal)
    assert made == ["Cluster", *["ComputeNodeGroup"] * groups, *["Queue"] * groups]
    assert aws.ec2.calls.count("DescribeInstanceTypeOfferings") == groups

    run = aws.cdk("destroy", "--all", "--app", assembly, "--force")
    assert (run.status, aws.pcs.resources) == (0, before), run.output
