from hypothesis import HealthCheck, settings

from scripts.offline import go_offline

go_offline()

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
