import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("EVALSITE_TEST_DATA"):
        pytest.skip("needs real data: set EVALSITE_TEST_DATA")
    return Path(os.environ["EVALSITE_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def personachat(data_dir):
    return data_dir / "personachat/parlai/valid_both_original_no_cands.txt.gz"


@pytest.fixture
def researcher_client(django_user_model):
    from django.test import Client

    client = Client()
    client.force_login(django_user_model.objects.create_user("researcher"))
    return client
