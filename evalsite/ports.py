"""The port that the web server listens on."""

import os
import socket

from django.conf import settings

from evalsite.errors import UserError


def port_number(text: str) -> int:
    if not 0 < int(text) < 65536:
        raise ValueError(text)
    return int(text)


def address(port: int) -> str:
    return settings.EVALSITE_URL if os.environ.get("EVALSITE_URL") else f"http://127.0.0.1:{port}"


def require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise UserError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
