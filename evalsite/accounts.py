"""Signing in by one-time link, and who counts as an admin."""

import hashlib
import secrets
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils import timezone

from evalsite.errors import UserError
from evalsite.links import public_url
from evalsite.models import SignInLink

LINK_LIFETIME = timedelta(hours=24)


def account(username: str, *, admin: bool) -> User:
    """The named user, created without a password if new."""
    if user := User.objects.filter(username=username).first():
        return user
    user = User(username=username, is_staff=admin, is_superuser=admin)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise UserError(f"{username!r}: {error.messages[0]}") from None
    user.save()
    return user


def sign_in_link(user: User) -> str:
    secret = secrets.token_urlsafe(24)
    SignInLink.objects.filter(expires_at__lt=timezone.now()).delete()
    SignInLink.objects.create(user=user, digest=_digest(secret), expires_at=timezone.now() + LINK_LIFETIME)
    return public_url("sign-in-link", secret)


def redeem(secret: str) -> User | None:
    links = SignInLink.objects.filter(digest=_digest(secret), expires_at__gt=timezone.now(), user__is_active=True)
    link = links.select_related("user").first()
    # Of two requests at once, only one deletes the row.
    return link.user if link and link.delete()[0] else None


def signed_in(request: HttpRequest) -> User:
    """The user of a page that the middleware has already closed to strangers."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def admin_required(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not signed_in(request).is_staff:
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return guarded


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
