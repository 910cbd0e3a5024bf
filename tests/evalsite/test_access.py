import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from evalsite.accounts import account, sign_in_link
from evalsite.models import SignInLink
from surveys import studies
from tests.helpers import fill, make_corpus, make_design

pytestmark = pytest.mark.django_db
OPEN = {"questionnaire", "withdraw", "sign-in", "sign-in-link"}


def routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if not isinstance(pattern, URLResolver):
            yield pattern.name, re.sub("<.*?>", "1", prefix + str(pattern.pattern))
        elif pattern.namespace != "admin":
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))


def test_everything_but_the_questionnaire_needs_a_sign_in(client):
    closed = [path for name, path in routes() if name not in OPEN] + ["/admin/", "/admin/surveys/study/"]
    assert len(closed) > 25
    for path in closed:
        for response in (client.get(path), client.post(path)):
            assert urlsplit(response.url).path in ("/sign-in/", "/admin/login/"), path


def test_a_sign_in_link_works_once_and_leaves_no_password():
    user = account("ada", admin=True)
    path = urlsplit(sign_in_link(user)).path
    assert Client().head(path).status_code == 405
    assert Client().get(path, follow=True).wsgi_request.user == user
    assert b"has been used" in Client().get(path, follow=True).content
    assert not user.has_usable_password()


def test_a_sign_in_link_expires(client):
    path = urlsplit(sign_in_link(account("ada", admin=False))).path
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert not client.get(path, follow=True).wsgi_request.user.is_authenticated


def test_a_user_sets_a_password_and_signs_in_with_it(researcher_client, client):
    researcher_client.post("/password/", {"new_password1": "green tea leaves", "new_password2": "green tea leaves"})
    assert client.post("/sign-in/", {"username": "researcher", "password": "green tea leaves"}).url == "/"


def test_home_says_what_to_do_next(researcher_client):
    def advice():
        response = researcher_client.get("/")
        assert "default-src 'self'" in response["Content-Security-Policy"]
        return re.search("<h1>(.*)</h1>", response.content.decode())[1]

    assert advice() == "Bring in some dialogues"
    make_corpus("alpha", 1)
    assert advice() == "Generate dialogues to compare"
    design = make_design(pairs=1)
    assert advice() == "Design a study"
    study = studies.create(design)
    assert advice() == "Check and launch study"
    studies.launch(study)
    assert advice() == "Send annotators to study"
    fill(study)
    assert advice() == "Read the results of study"
