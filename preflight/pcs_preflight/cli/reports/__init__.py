"""The results of `check` and `audit`, for people, scripts and code review."""
