"""Where the gateway's benchmarks find the real servers, clients and peers.

    npm install --prefix .peers @modelcontextprotocol/{sdk,conformance,server-filesystem,server-memory}
    python -m venv .peers && .peers/bin/pip install -r benchmarks/peers/requirements.txt

Set PEERS if that folder is elsewhere.
"""

import os
import socket
import sys
import time
from pathlib import Path

PEERS = Path(os.environ.get("PEERS", ".peers")).absolute()
PACKAGES = PEERS / "node_modules" / "@modelcontextprotocol"
HANDRAIL = [sys.executable, "-m", "handrail"]
FILESYSTEM = ["node", str(PACKAGES / "server-filesystem/dist/index.js")]
MEMORY = ["node", str(PACKAGES / "server-memory/dist/index.js")]
GIT = [str(PEERS / "bin/python"), "-m", "mcp_server_git"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until_listening(port):
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    sys.exit(f"Nothing came to listen on port {port}.")
