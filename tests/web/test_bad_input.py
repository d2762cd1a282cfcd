import pytest
from fastapi.routing import iter_route_contexts

FIELDS = "digest only reason text happened sent_at receipt without task app type key token code goal turns 1.0 1.1 back"
QUERIES = "before did again q tool mine at without back status app after code"


@pytest.mark.parametrize("odd", ["", "\0\u202e<é>", "9" * 5000, "[" * 3000], ids=range(4))
def test_no_page_or_form_answers_odd_values_with_a_server_error(site, api, odd):
    for route in iter_route_contexts(site.web.config.app.routes):
        if route.path.startswith(("/api", "/static", "/openapi")):
            continue
        proposal, (method,) = site.proposal(), route.methods
        path = route.path.replace(":path", "").replace("{id}", proposal.id).replace("{number}", "1")
        if method == "GET":
            responses = [api.get(path, params={name: odd}) for name in QUERIES.split()]
        else:
            form = dict.fromkeys(FIELDS.split(), odd)
            responses = [
                api.post(path, data=form | known)
                for known in ({}, {"digest": proposal.digest, "seen": "99", "only": "1", "without": "1"})
            ]
        assert max(response.status_code for response in responses) < 500, path
