"""Small deployable apps: `cdk deploy --app "python3 examples/NAME.py" --all`."""
