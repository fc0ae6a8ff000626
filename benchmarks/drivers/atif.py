"""`atif.py FOLDER URL` sends each transcript through atif-make and harbor-atif2otel, one request each.

It prints how many files they could not convert.
"""

import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from atif_make import convert
from harbor_atif2otel import convert_trajectory
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

folder, url = sys.argv[1:]
opener, unread = build_opener(ProxyHandler({})), 0
for path in sorted(Path(folder).rglob("*.jsonl")):
    if path.parent.name == "subagents":  # atif-make reaches these through their session.
        continue
    try:
        spans = convert_trajectory(convert(path)[0].to_dict())
    except Exception as error:
        print(f"{path}: {error!r}", file=sys.stderr)
        unread += 1
        continue
    body = ExportTraceServiceRequest(resource_spans=[spans]).SerializeToString()
    with opener.open(Request(url, body, {"Content-Type": "application/x-protobuf"})) as reply:
        reply.read()
print(unread)
