"""OTLP's trace messages, with their spans, attributes, resources and scopes left as lists of bytes.

On the wire they are the same. A reader pays only for the parts that it opens, and can keep a part as it came.
"""

from functools import cache
from typing import Any

from opentelemetry.proto.trace.v1 import trace_pb2


@cache
def message(name: str) -> Any:
    """The class. A resource or scope that comes in several pieces is those pieces, joined."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto.FromString(trace_pb2.DESCRIPTOR.serialized_pb)
    del file.dependency[:]
    for each in (*file.message_type, *(inner for outer in file.message_type for inner in outer.nested_type)):
        for field in each.field:
            if field.name in ("spans", "attributes", "resource", "scope"):
                field.type, field.label = field.TYPE_BYTES, field.LABEL_REPEATED
                field.ClearField("type_name")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{file.package}.{name}"))
