"""The official conformance suite, on a server directly and through the gateway. It needs Node 22.

    python benchmarks/gateway/conformance.py URL

URL is that of a running `examples/servers/everything-server` from the MCP Python SDK's repository. The suite sends no
token, so it reaches the gateway through a relay that adds one.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from real_servers import HANDRAIL, PACKAGES, free_port, until_listening

from handrail.web.tokens import Tokens

WAYS = {
    "as reads": ["--read", "*"],
    "as writes that a rule allows": ["--rules", "rules.toml", "--repeatable", "*"],
}


async def scenarios(url, folder):
    command = ["node", PACKAGES / "conformance/dist/index.js", "server", "--url", url, "--suite", "all"]
    suite = await asyncio.create_subprocess_exec(*command, cwd=folder, stdout=subprocess.PIPE)
    output = (await suite.communicate())[0].decode()
    return dict(re.findall(r"^[✓✗] (\S+): (.*)$", output, re.MULTILINE))


async def relay(port, token):
    async def copy(reader, writer, change):
        try:
            while data := await reader.read(1 << 16):
                writer.write(change(data))
        except ConnectionError:
            pass
        writer.close()

    def with_token(data):
        return data.replace(b" HTTP/1.1\r\n", f" HTTP/1.1\r\nAuthorization: Bearer {token}\r\n".encode(), 1)

    async def connect(from_suite, to_suite):
        from_gateway, to_gateway = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(from_suite, to_gateway, with_token), copy(from_gateway, to_suite, bytes))

    return await asyncio.start_server(connect, "127.0.0.1", 0)


async def through_gateway(options, folder, token):
    port = free_port()
    command = [*HANDRAIL, "gateway", "--config", "servers.json", "--port", str(port), *options]
    with subprocess.Popen(command, cwd=folder, env=os.environ | {"HANDRAIL_HOME": str(folder)}) as gateway:
        try:
            until_listening(port)
            door = await relay(port, token)
            return await scenarios(f"http://127.0.0.1:{door.sockets[0].getsockname()[1]}/mcp", folder)
        finally:
            gateway.terminate()


async def main(url, folder):
    (folder / "servers.json").write_text(json.dumps({"mcpServers": {"everything": {"url": url}}}))
    (folder / "rules.toml").write_text('[[allow]]\ntool = "*"\n')
    token = Tokens(folder / "tokens.db").create("suite", ["start"])
    direct = await scenarios(url, folder)
    print(f"Direct: {sum(result.endswith(' 0 failed') for result in direct.values())} of {len(direct)} pass.")
    for way, options in WAYS.items():
        found = await through_gateway(options, folder, token)
        different = [name for name in direct if found.get(name) != direct[name]]
        print(f"Through the gateway, {way}: {len(direct) - len(different)} give the same result.", flush=True)
        for name in different:
            print(f"  {name}: {found.get(name)}, against {direct[name]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(main(sys.argv[1], Path(name)))
