"""Make the Python stubs from the .proto files: `python proto/generate.py [OPTIONS] [IMAGE]`.

OpenTelemetry's definitions come from the installed opentelemetry-proto, so no copy is kept here.
With IMAGE, the whole descriptor set is also written there, for `buf lint` and `buf breaking`.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from grpc_tools import protoc
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

PROTO = Path(__file__).resolve().parent
STUBS = PROTO.parent / "otel_agentfail" / "service" / "v1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", metavar="IMAGE")
    parser.add_argument("--no-stubs", action="store_true", help="leave the Python stubs as they are")
    parser.add_argument("--source", default=PROTO, metavar="DIR", help="another copy of the .proto files")
    options = parser.parse_args()
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    imports = FileDescriptorSet()
    for module in (common_pb2, resource_pb2, trace_pb2):
        module.DESCRIPTOR.CopyToProto(imports.file.add())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "otel.binpb").write_bytes(imports.SerializeToString())
        arguments = [f"--descriptor_set_in={folder}/otel.binpb", f"-I{options.source}"]
        arguments += [f"--{kind}_out={folder}" for kind in ("python", "mypy", "grpc_python", "mypy_grpc")]
        if options.image:
            arguments += [
                f"--descriptor_set_out={options.image}",
                "--include_imports",
                "--include_source_info",
            ]
        if protoc.main(["protoc", *arguments, "agentfail/v1/assertion_service.proto"]):
            sys.exit("protoc failed")
        if options.no_stubs:
            return
        for stub in Path(folder, "agentfail", "v1").iterdir():
            text = stub.read_text().replace(
                "from agentfail.v1 import", "from otel_agentfail.service.v1 import"
            )
            (STUBS / stub.name).write_text(text)


if __name__ == "__main__":
    main()
