"""Takes the port, and runs the server on it."""

import errno
import socket
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from fairseq_mmt.common.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    """Opens the port. This comes before the model loads, so that one in use is known at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            raise InputError(
                f"port {port} is in use or barred. Choose another with --port, or --port 0 for any."
            ) from None
        raise InputError(f"--host must be an address of this machine, but is {host}.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_of(app: ASGIApp) -> uvicorn.Server:
    """A server that logs no requests, since their queries may hold captions or the key."""
    config = uvicorn.Config(
        app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=5
    )
    return uvicorn.Server(config)
