import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from kit import Service
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ParentBased
from opentelemetry.trace import StatusCode
from servers import eventually
from web import shop

from handrail import Agent, AgentResult, BaseAgent, Coordinator, TaskStatus, otel
from handrail.approval import Allow
from handrail.otel import observer
from handrail.testing import ScriptedModel


class Recorder:
    def __init__(self, store, **options):
        self.exporter, self.provider, self.store = InMemorySpanExporter(), TracerProvider(**options), store
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))

    def desk(self, **options):
        """A new one each time, as in another process."""
        return otel.traced(shop.build(self.store), provider=self.provider, **options)

    def named(self, start=""):
        return [span for span in self.exporter.get_finished_spans() if span.name.startswith(start)]

    def family(self):
        names = {span.context.span_id: span.name for span in self.named()}
        return [(span.name, span.parent and names[span.parent.span_id]) for span in self.named()]


@pytest.fixture
def spans(home, caplog):
    yield Recorder(home / "journal.db")
    assert caplog.get_records("call") == []  # an observer's errors are logged, not raised


def approve(desk, run):
    return desk.approve(run.proposals[0].id, digest=run.proposals[0].digest, by="ops")


def linked(span):
    return [(link.context.trace_id, link.context.span_id) for link in span.links]


def ids(*spans):
    return [(span.context.trace_id, span.context.span_id) for span in spans]


def test_calls_nest_in_turns_and_turns_in_the_run(spans):
    run = spans.desk().execute("refund A")
    assert spans.family() == [
        ("chat function", "invoke_agent triage"),
        ("execute_tool find_order", "invoke_agent triage"),
        ("invoke_agent triage", "invoke_workflow shop"),
        ("chat function", "invoke_agent billing"),
        ("invoke_agent billing", "invoke_workflow shop"),
        ("invoke_workflow shop", None),
    ]
    by_id = {span.context.span_id: span for span in spans.named()}
    for span in spans.named()[:-1]:
        assert by_id[span.parent.span_id].start_time <= span.start_time <= span.end_time
        assert span.end_time <= by_id[span.parent.span_id].end_time
    assert (
        sum(span.attributes["gen_ai.usage.input_tokens"] for span in spans.named("chat"))
        == run.usage.input_tokens
    )
    assert {span.attributes["gen_ai.conversation.id"] for span in spans.named()} == {run.run_id}
    assert len({span.context.trace_id for span in spans.named()}) == 1


def test_the_work_after_a_pause_links_to_the_work_before_and_to_the_decision(spans):
    approve(spans.desk(), spans.desk().execute("refund A"))
    (before, after), (decision,) = spans.named("invoke_workflow"), spans.named("decision")
    assert (linked(decision), linked(after)) == (ids(before), ids(before, decision))
    assert decision.attributes["handrail.decision.by"] == "ops"
    assert [span.attributes["handrail.run.status"] for span in (before, after)] == ["waiting", "completed"]
    assert spans.named("execute_tool refund")[0].parent.span_id == after.context.span_id


def test_a_dispatched_run_is_traced_where_it_is_driven(spans):
    run_id = spans.desk().using(dispatcher=lambda run_id: None).execute("split it").run_id
    assert spans.named() == []
    spans.desk().drive(run_id)
    assert len(spans.named("invoke_agent")) == 4 and linked(spans.named("invoke_workflow")[0]) == []


def test_content_is_recorded_only_on_request(spans):
    def everything(**options):
        spans.exporter.clear()
        approve(spans.desk(**options), spans.desk(**options).execute("refund PRIVATE closed"))
        return "".join(span.to_json() for span in spans.named())

    content = "PRIVATE", "Charged twice", "the order is closed", "pay.example.org"
    plain, full = everything(), everything(content=True)
    assert [text in plain for text in content] == [False] * 4
    assert [text in full for text in content] == [True] * 4
    (message,) = json.loads(spans.named("chat")[0].attributes["gen_ai.output.messages"])
    assert message["parts"] == [{"type": "text", "content": "Charged twice."}]


def test_failures_are_errors(spans):
    spans.desk().execute("crash now")
    spans.desk().execute("x", "no such type")
    spans.desk().execute("chatty agent")
    approve(spans.desk(), spans.desk().execute("refund lost"))
    errors = [
        (s.name, s.attributes["error.type"])
        for s in spans.named()
        if s.status.status_code is StatusCode.ERROR
    ]
    assert errors == [
        ("invoke_agent triage", "failed"),
        ("invoke_workflow shop", "failed"),
        ("invoke_agent triage", "interrupted"),
        ("invoke_workflow shop", "failed"),
        ("execute_tool refund", "unknown"),
    ]


def test_a_run_inside_a_turn_nests_in_that_turn(spans):
    class Outer(BaseAgent):
        def handle(self, context):
            return AgentResult(
                TaskStatus.COMPLETED, Coordinator([shop.Checker("inner", [])]).execute("x").output
            )

    otel.traced(Coordinator([Outer("outer", [])]), provider=spans.provider).execute("x")
    assert spans.family()[0] == ("invoke_agent inner", "invoke_agent outer")


def test_a_trace_ends_when_another_process_cancels_its_run(spans, monkeypatch):
    monkeypatch.setattr(observer, "QUIET_SECONDS", 0)
    other = shop.build(spans.store)
    desk = spans.desk().using(on_event=lambda event: event["number"] == 3 and other.cancel(event["run_id"]))
    desk.execute("refund A")
    desk.execute("x", "no such type")
    assert spans.named("invoke_workflow")[0].attributes["handrail.run.status"] == "cancelled"


def test_the_programs_sampler_is_obeyed(home):
    spans = Recorder(home / "journal.db", sampler=ParentBased(ALWAYS_OFF))
    assert spans.desk().execute("refund A").status == "waiting" and spans.named() == []


@pytest.fixture
def collected(monkeypatch):
    """The spans that the command line sends to the endpoint in its environment."""
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            received.extend(
                span for one in body.resource_spans for scope in one.scope_spans for span in scope.spans
            )
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.server_port}")
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")  # so that they are sent only at exit
        monkeypatch.setenv("HANDRAIL_APP", f"{shop.__file__}:build")
        yield received
        collector.shutdown()


def handrail(*words):
    return json.loads(subprocess.check_output([sys.executable, "-m", "handrail", *words, "--json"]))


def test_the_command_line_exports_to_the_endpoint_in_the_environment(collected):
    (proposal,) = handrail("run", "refund A")["proposals"]
    handrail("approve", proposal["id"], "--digest", proposal["digest"])
    before, after = (span for span in collected if span.name == "invoke_workflow shop")
    assert after.links[0].span_id == before.span_id


def test_a_server_that_is_told_to_stop_sends_its_last_spans(collected, home):
    idle = shop.build(home / "journal.db").using(dispatcher=lambda run_id: None)
    idle.execute("refund A")
    with subprocess.Popen([sys.executable, "-m", "handrail", "serve", "--port=0"]) as server:
        try:
            eventually(idle.pending)
        finally:
            server.terminate()
    assert "invoke_workflow shop" in [span.name for span in collected]
    assert server.returncode == 0


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("openai-responses:gpt-4o", "openai"),
        ("azure:gpt-4o", "azure.ai.openai"),
        ("gemini:gemini-3.5-flash", "gcp.gemini"),
        ("local", "local"),
        ("my own", "custom"),
    ],
)
def test_a_provider_has_the_name_that_the_conventions_give_it(spans, model, provider):
    desk = Coordinator([Agent("a", "", model=ScriptedModel("Hi", name=model))])
    otel.traced(desk, provider=spans.provider).execute("Hello")
    [call] = spans.named("chat")
    assert call.attributes["gen_ai.provider.name"] == provider


def test_a_write_that_a_rule_allows_is_traced_with_its_decision(spans):
    desk = Coordinator([Service().proposer(1)], store=spans.store, approval=[Allow("put")])
    otel.traced(desk, provider=spans.provider).execute("Save")
    [decision], [write], [root] = (
        spans.named(start) for start in ("decision", "execute_tool", "invoke_workflow")
    )
    assert decision.attributes["handrail.decision.via"] == "rule"
    assert write.attributes["handrail.write.state"] == "written"
    assert root.attributes["handrail.run.status"] == "completed"
