from hypothesis import example, given, settings
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.common._internal import _encode_key_value
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from otel_agentfail.otlp import wire
from otel_agentfail.otlp.attributes import pair

texts = st.builds(lambda text, times: text * times, st.text(), st.sampled_from([1, 1, 30, 9000]))
values = texts | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.lists(texts).map(tuple)


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1), values)
@example("k", "x" * 120)  # The longest whose length takes one byte.
@example("k", "x" * 121)
def test_an_attribute_has_the_bytes_that_the_sdk_gives_it(key, value):
    theirs = Span(attributes=[_encode_key_value(key, value)]).SerializeToString()
    assert wire.attribute(Span.ATTRIBUTES_FIELD_NUMBER, key, value) == theirs


def test_what_protobuf_cannot_hold_is_brought_into_range():
    assert pair("k", 2**80).value.int_value == 2**63 - 1
    assert pair("k", "a\udcff").value.string_value == "a?"
    times = [Span.FromString(wire.time(Span.END_TIME_UNIX_NANO_FIELD_NUMBER, each)) for each in (-1, 2**70)]
    assert [each.end_time_unix_nano for each in times] == [0, 2**63 - 1]
