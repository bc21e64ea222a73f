"""moto's S3 alone, which answers faster without the other services: `python -m tests.support.moto_s3 PORT`.

moto restores an archived object at once and for good. Here that goes as in Amazon's description of RestoreObject:
it takes until a test says so, it can expire, and it can be refused. `tape.py` is the other end.
"""

import json
import logging
import sys
import threading
from collections import defaultdict

from moto.moto_server.werkzeug_app import create_backend_app
from moto.s3.models import s3_backends
from moto.server import MotoRequestHandler
from werkzeug.serving import run_simple
from werkzeug.wrappers import Request, Response

_s3, _turn = create_backend_app("s3"), threading.Lock()
_tapes = defaultdict(lambda: {"under way": [], "asked": [], "refusals": [], "put aside": []})


def _objects(bucket):
    return s3_backends["123456789012"]["aws"].buckets[bucket].keys


def _error(status, code):
    return Response(f"<Error><Code>{code}</Code><Message>Said the tape: {code}</Message></Error>", status)


def _restore(bucket, key):
    tape, found = _tapes[bucket], _objects(bucket).get(key)
    if found is None or found.storage_class not in ("GLACIER", "DEEP_ARCHIVE"):
        return _error(403, "InvalidObjectState") if found else _error(404, "NoSuchKey")
    if tape["refusals"]:
        return _error(*tape["refusals"].pop(0))
    if found in tape["under way"]:
        return _error(409, "RestoreAlreadyInProgress")
    if not found.expiry_date:
        tape["under way"].append(found)
        tape["asked"].append(key)
    return Response(status=200 if found.expiry_date else 202)


def _control(bucket, action, request):
    tape, objects = _tapes[bucket], list(_objects(bucket).values())
    if action == "refuse":
        tape["refusals"] = request.json
    if action == "open":  # For a test's own look at the bytes.
        tape["put aside"] = [one for one in objects if not one.expiry_date]
    for one in {"finish": tape["under way"], "open": tape["put aside"]}.get(action, ()):
        one.restore(1)
    for one in {"expire": objects, "close": tape["put aside"]}.get(action, ()):
        one.set_expiry(None)
    if action == "finish":
        tape["under way"] = []
    return Response(json.dumps(tape["asked"]))


def _one_at_a_time(environ, start_response):
    """moto's conditional writes are not atomic, as those of S3 are."""
    request = Request(environ)
    bucket, _, key = request.path[1:].partition("/")
    with _turn:
        if bucket == "_tape":
            return _control(*key.split("/"), request)(environ, start_response)
        if "restore" in request.args:
            request.get_data()
            return _restore(bucket, key)(environ, start_response)
        if request.method == "HEAD" and bucket in _tapes and _objects(bucket).get(key) in _tapes[bucket]["under way"]:
            more = [("x-amz-restore", 'ongoing-request="true"')]
            return _s3(environ, lambda status, headers: start_response(status, headers + more))
        return _s3(environ, start_response)


logging.getLogger("werkzeug").setLevel(logging.ERROR)
run_simple("127.0.0.1", int(sys.argv[1]), _one_at_a_time, threaded=True, request_handler=MotoRequestHandler)
