"""Single requests to a running engine's two ports."""

import re
import sys
from pathlib import Path

import grpc
import pytest
import urllib3
from grpc_health.v1 import health_pb2, health_pb2_grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, prlimit or POSIX files")
PROTOBUF = {"Content-Type": "application/x-protobuf"}
EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"


def spans(*ids):
    listed = [{"trace_id": b"t" * 16, "span_id": each, "name": "n"} for each in ids or [b"s" * 8]]
    return ExportTraceServiceRequest(
        resource_spans=[{"scope_spans": [{"spans": listed}]}]
    ).SerializeToString()


def get(served, route, **headers):
    return urllib3.request("GET", served.http + route, headers=headers, retries=False).status


def post(served, body=b"", headers=None):
    url = f"{served.http}/v1/traces"
    return urllib3.request(
        "POST", url, body=body, headers=PROTOBUF | (headers or {}), retries=False, timeout=60
    )


def call(served, body=b"", method=EXPORT, **options):
    """The response's bytes, or the error."""
    with grpc.insecure_channel(served.grpc) as channel:
        try:
            return channel.unary_unary(method)(body, timeout=60, **options)
        except grpc.RpcError as error:
            return error


def serving(served):
    with grpc.insecure_channel(served.grpc) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=60)
    return answer.status == health_pb2.HealthCheckResponse.SERVING


def refused(served, reason):
    return served.metric("agentfail_requests_refused_total", reason=reason)


def peak(served):
    """The most bytes of memory that it has held."""
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{served.process.pid}/status").read_text())[1])
