"""A real Ceph on loopback: one monitor, one OSD that keeps its data in memory, and the S3 gateway."""

import os
import platform
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.servers import AWS, SERVICES, NotInstalled, answers, free_port, running

TENANT = {"name": "tenant", "key": "tenant-key", "secret": "tenant-secret-do-not-show"}
"""A second user, who may do only what a bucket's policy grants. The keys of `AWS` are those of the buckets' owner."""

OWNER = {"name": "owner", "key": AWS["AWS_ACCESS_KEY_ID"], "secret": AWS["AWS_SECRET_ACCESS_KEY"]}
_UNPACKED = SERVICES / "ceph"
_ARCHITECTURE = f"{platform.machine()}-linux-gnu"
_LIBRARIES = _UNPACKED / "usr/lib" / _ARCHITECTURE
_SETTINGS = """
[global]
fsid = {cluster}
mon host = v2:127.0.0.1:{monitor_port}
public addr = 127.0.0.1
cluster addr = 127.0.0.1
ms bind msgr1 = false
auth cluster required = none
auth service required = none
auth client required = none
# Left to itself, the gateway insists on an encrypted connection, which takes authentication.
ms mon client mode = crc
rgw frontends = beast endpoint=127.0.0.1:{gateway_port} tcp_nodelay=1

# Nothing is read from or written to the system's folders.
run dir = {folder}
crash dir = {folder}
mon data = {folder}/mon
osd data = {folder}/osd
rgw data = {folder}
keyring = /dev/null
log file = /dev/null
mon cluster log file = /dev/null
admin socket = ""
plugin dir = {libraries}/ceph
erasure code dir = {libraries}/ceph/erasure-code
osd class dir = {libraries}/rados-classes

# The one OSD is in the map from the start, so that no command has to add it.
osd objectstore = memstore
memstore device bytes = 4G
osd crush update on start = false
osd class update on start = false
osd crush chooseleaf type = 0
mon osd auto mark in = true
mon data avail crit = 0
osd pool default size = 1
osd pool default pg num = 1
osd pool default pg autoscale mode = off

# The gateway makes seven pools, and by default the monitor waits a second before each change.
paxos propose interval = 0.01
paxos min wait = 0.001

# Few threads and shards, no log in memory, and no work in the background.
debug ms = 0/0
debug osd = 0/0
debug rgw = 0/0
debug objclass = 0/0
osd enable op tracker = false
ms crc data = false
ms async op threads = 1
osd op num shards = 1
osd op num threads per shard = 2
rgw thread pool size = 8
rgw num async rados threads = 1
rgw num control oids = 1
rgw gc max objs = 1
rgw lc max objs = 1
rgw data log num shards = 1
rgw override bucket index max shards = 1
rgw dynamic resharding = false
rgw enable gc threads = false
rgw enable lc threads = false
rgw enable quota threads = false
rgw run sync thread = false
"""


@contextmanager
def gateway():
    """Yields the S3 endpoint."""
    programs = _UNPACKED / "usr/bin"
    if not (programs / "radosgw").exists():
        raise NotInstalled("Ceph is not installed; `make test` installs it")
    with tempfile.TemporaryDirectory() as name, ExitStack() as daemons:
        folder, cluster, monitor_port, gateway_port = Path(name), uuid.uuid4(), free_port(), free_port()
        (folder / "osd").mkdir()
        (folder / "ceph.conf").write_text(
            _SETTINGS.format(
                folder=folder,
                libraries=_LIBRARIES,
                cluster=cluster,
                monitor_port=monitor_port,
                gateway_port=gateway_port,
            )
        )
        libraries = [_LIBRARIES, _LIBRARIES / "ceph", _UNPACKED / "lib" / _ARCHITECTURE]
        environment = {"CEPH_CONF": str(folder / "ceph.conf"), "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))}

        def run(program, *arguments):
            command = [programs / program, *map(str, arguments)]
            ran = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, timeout=120)
            if ran.returncode:
                raise RuntimeError(f"{program} failed: {ran.stderr[-3000:]}")

        def start(program, *arguments, ready=lambda: True):
            command = [programs / program, "-f", *arguments]
            daemons.enter_context(running(command, ready, 9, env=environment, cwd=folder))

        run("monmaptool", "--create", "--fsid", cluster, "--addv", "a", f"v2:127.0.0.1:{monitor_port}", "monmap")
        run("osdmaptool", "--createsimple", 1, "osdmap")
        run("ceph-mon", "--mkfs", "-i", "a", "--monmap", "monmap", "--osdmap", "osdmap")
        start("ceph-mon", "-i", "a", ready=lambda: answers(monitor_port))
        run("ceph-osd", "--mkfs", "-i", 0, "--no-mon-config")
        start("ceph-osd", "-i", 0, "--no-mon-config")
        for user in (OWNER, TENANT):
            keys = ["--access-key", user["key"], "--secret-key", user["secret"]]
            run("radosgw-admin", "user", "create", "--uid", user["name"], "--display-name", user["name"], *keys)
        # Without a sync policy in its zone group, the gateway takes no replication rules for a bucket.
        run("radosgw-admin", "sync", "group", "create", "--group-id", "all", "--status", "allowed")
        start("radosgw", ready=lambda: answers(gateway_port))
        yield f"http://127.0.0.1:{gateway_port}"
