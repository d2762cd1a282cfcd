"""The official clients write to real servers through a gateway that is killed at each boundary.

    python benchmarks/gateway/kills.py

The client calls again for as long as it is told to, and starts the gateway again when it dies. The script is also the
person, in the inbox of `handrail serve`: it lets the client retry, checks that nothing is written, and approves.
It settles an unknown write by looking. What reaches the server is counted on the way in.
`real_servers.py` says what to install.
"""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from real_servers import FILESYSTEM, GIT, HANDRAIL, MEMORY, PEERS, free_port, until_listening

from handrail.web.tokens import Tokens

HERE = Path(__file__).parent.absolute()
BOUNDARIES = {
    "nowhere": "",
    "before the call is recorded": "before RunStarted",
    "recorded, not proposed": "after RunStarted",
    "proposed": "after TurnEnded",
    "approved, not begun": "before WriteStarted",
    "begun, not sent": "after WriteStarted",
    "sent, no receipt": "before WriteEnded",
    "receipt, not answered": "after WriteEnded",
    "answered, not noted": "before Noted",
}


def filesystem(folder):
    call = {"name": "write_file", "arguments": {"path": f"{folder}/note.txt", "content": "Hello"}}
    return [*FILESYSTEM, str(folder)], call, (folder / "note.txt").exists


def memory(folder):
    entity = {"name": "Ana", "entityType": "person", "observations": []}
    command = ["env", f"MEMORY_FILE_PATH={folder}/memory.jsonl", *MEMORY]
    return (
        command,
        {"name": "create_entities", "arguments": {"entities": [entity]}},
        (folder / "memory.jsonl").exists,
    )


def git(folder):
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first"
    subprocess.run(f"git init -q && {commit}", shell=True, cwd=folder, check=True)
    call = {"name": "git_create_branch", "arguments": {"repo_path": str(folder), "branch_name": "new"}}
    return GIT, call, (folder / ".git/refs/heads/new").exists


async def python_client(command, call, folder):
    server = StdioServerParameters(command=command[0], args=command[1:], cwd=folder, env=dict(os.environ))
    text = None
    for _ in range(3):
        try:
            async with Client(stdio_client(server, subprocess.DEVNULL)) as client:
                while text is None:
                    answer = (await client.call_tool(**call)).model_dump_json(by_alias=True)
                    text = None if "Call this tool again" in answer else answer
        except* MCPError:
            pass
        if text:
            break
    return text


async def typescript_client(command, call, folder):
    program = ["node", HERE / "retrying_client.mjs", PEERS / "node_modules", json.dumps(call), *command]
    client = await asyncio.create_subprocess_exec(*program, cwd=folder, stdout=subprocess.PIPE)
    return (await client.communicate())[0].decode()


async def be_the_person(inbox, has_landed, did):
    while True:
        for wait in (await inbox.get("/pending")).raise_for_status().json():
            await asyncio.sleep(1.5)  # the client retries meanwhile
            if wait["kind"] == "proposal":
                did.append("WRITTEN EARLY" if has_landed() else "approved")
                reply = await inbox.post(f"/proposals/{wait['id']}/approve", json={"digest": wait["digest"]})
            else:
                did.append(f"said that it {'happened' if has_landed() else 'did not happen'}")
                reply = await inbox.post(f"/writes/{wait['id']}/resolve", json={"happened": has_landed()})
            reply.raise_for_status()
        await asyncio.sleep(0.3)


async def trial(inbox, client, server, boundary):
    with tempfile.TemporaryDirectory() as name:
        folder, did = Path(name), []
        command, call, has_landed = server(folder)
        if BOUNDARIES[boundary]:
            (folder / "die").write_text(BOUNDARIES[boundary])
        counted = ["sh", "-c", f"tee -a requests | {shlex.join(command)}"]
        gateway = [sys.executable, str(HERE / "dying_gateway.py"), "gateway", "--wait", "0.5", "--", *counted]
        async with asyncio.TaskGroup() as group:
            person = group.create_task(be_the_person(inbox, has_landed, did))
            told = json.loads(await client(gateway, call, folder))["content"][0]["text"]
            person.cancel()
        sent = (folder / "requests").read_text().count('"tools/call"')
        is_right = sent == 1 and has_landed() and did.count("approved") == 1 and not (folder / "die").exists()
    what = f"{client.__name__:18}{server.__name__:11}killed {boundary + ':':29}sent {sent}"
    print(f"{'ok   ' if is_right else 'WRONG'} {what}; {', '.join(did)}; told {told[:24]!r}", flush=True)
    return is_right


async def main(home):
    token, port = Tokens(home / "tokens.db").create("ana", ["view", "approve"]), free_port()
    trials = [(filesystem, boundary) for boundary in BOUNDARIES]
    trials += [(server, boundary) for server in (git, memory) for boundary in ("nowhere", "sent, no receipt")]
    with subprocess.Popen([*HANDRAIL, "serve", "--port", str(port)], stdout=subprocess.DEVNULL) as serve:
        try:
            until_listening(port)
            address, headers = f"http://127.0.0.1:{port}/api", {"Authorization": f"Bearer {token}"}
            async with httpx.AsyncClient(
                base_url=address, headers=headers, trust_env=False, timeout=60
            ) as inbox:
                clients = python_client, typescript_client
                right = [await trial(inbox, client, *one) for one in trials for client in clients]
        finally:
            serve.terminate()
    print(f"{sum(right)} of {len(right)} trials wrote once, and only after one approval.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["HANDRAIL_HOME"] = home
        asyncio.run(main(Path(home)))
