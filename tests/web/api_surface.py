"""Lists the HTTP API, one fact a line: python tests/web/api_surface.py > tests/web/api_surface.txt"""

import json

from fastapi import FastAPI

from handrail.web import ag_ui, api, threads

LIMITS = ("minimum", "maximum", "minLength", "maxLength", "pattern", "default")


def kind(schema):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        words = " | ".join(map(kind, schema["anyOf"]))
    elif "enum" in schema or "const" in schema:
        words = " | ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    elif "items" in schema:
        words = f"[{kind(schema['items'])}]"
    else:
        words = schema.get("type", "any")
    return words + "".join(f" {name}={schema[name]!r}" for name in LIMITS if schema.get(name) is not None)


def contents(body):
    return ", ".join(
        kind(content["schema"]) if media == "application/json" else media
        for media, content in body.get("content", {}).items()
    )


def mark(is_required):
    return "" if is_required else "?"


def routes(description):
    for path, methods in description["paths"].items():
        for method, route in methods.items():
            yield f"{method.upper()} {path} is {route['operationId']}"
            for one in route.get("parameters", []):
                yield f"  {one['in']} {one['name']}{mark(one['required'])}: {kind(one['schema'])}"
            if body := route.get("requestBody"):
                yield f"  body{mark(body.get('required'))}: {contents(body)}"
            for status, response in sorted(route["responses"].items()):
                yield f"  {status}: {contents(response) or 'nothing'}"


def shapes(description):
    for name, schema in sorted(description["components"]["schemas"].items()):
        yield name if "properties" in schema else f"{name}: {kind(schema)}"
        for field, value in schema.get("properties", {}).items():
            yield f"  {field}{mark(field in schema.get('required', []))}: {kind(value)}"


def lines(description):
    return [*routes(description), *shapes(description)]


if __name__ == "__main__":
    app = FastAPI(generate_unique_id_function=lambda route: route.name)
    for router in (api.router, threads.router, ag_ui.router):
        app.include_router(router)
    print(*lines(app.openapi()), sep="\n")
