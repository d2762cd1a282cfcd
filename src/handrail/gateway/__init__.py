"""`handrail gateway`: the gate between any MCP client and any MCP servers. It needs the extra `mcp`.

    client -> stdio | http -> front -> catalogue -> upstream -> server
                                    -> writes (a gate for each tool) -> journal
                                    -> reads (recorded afterwards)   -> journal

`settings`, `secrets`, `pipes` and `child` do not import the MCP SDK. That takes a second to load, so the servers are
started first, and load beside it.
"""
