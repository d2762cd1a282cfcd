"""A small shop with a customer chat. From the `examples` folder:

    handrail chat --app shop.team:desk --by c-1 --metadata customer=c-1
    python -m shop.service

`records.py` is the shop's own database, `tools.py` what agents may do to it, `team.py` the agents and the approval
rules, and `service.py` a web service that streams the chat and mounts the inbox behind its own sign-in.
"""
