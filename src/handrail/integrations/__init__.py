"""A gate's tools for agents of other frameworks: `langgraph`, `openai_agents` and `pydantic_ai`.

Each module needs the extra of its name. A call submits to the gate under a key made from the framework's own ids, so
a tool body that runs again, in any process, finds the same run. Only the gate decides: resuming an agent never does.
"""
