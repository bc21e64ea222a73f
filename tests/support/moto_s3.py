"""moto's S3 alone, which answers faster without the other services: `python -m tests.support.moto_s3 PORT`."""

import logging
import sys
import threading

from moto.moto_server.werkzeug_app import create_backend_app
from moto.server import MotoRequestHandler
from werkzeug.serving import run_simple

_s3, _turn = create_backend_app("s3"), threading.Lock()


def _one_at_a_time(environ, start_response):
    """moto's conditional writes are not atomic, as those of S3 are."""
    with _turn:
        return _s3(environ, start_response)


logging.getLogger("werkzeug").setLevel(logging.ERROR)
run_simple("127.0.0.1", int(sys.argv[1]), _one_at_a_time, threaded=True, request_handler=MotoRequestHandler)
