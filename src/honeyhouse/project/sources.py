"""A descriptor file as a node."""

from __future__ import annotations

from pathlib import Path

from honeyhouse import documents
from honeyhouse.descriptors.compile import Compiler, VersionError
from honeyhouse.descriptors.model import read_descriptor
from honeyhouse.errors import ProjectError
from honeyhouse.project.nodes import Source, code_hash


def read_source(path: Path, file: str, timezone: str) -> Source:
    return source_from(path.stem.lower(), documents.read_text(path, file), file, timezone)


def source_from(name: str, text: str, file: str, timezone: str) -> Source:
    descriptor = read_descriptor(text, file)
    compiler = Compiler(name, descriptor, timezone)
    try:
        outputs = (compiler.table, compiler.rejects)
    except VersionError as error:
        raise error.at(file, documents.locate(text, ["sources", error.version])) from None
    except ProjectError as error:
        raise error.at(file) from None
    return Source(
        name=name,
        file=file,
        outputs=outputs,
        code=code_hash(descriptor.parsing_keys(), timezone),
        description=descriptor.description,
        column_descriptions={
            str(f.name).lower(): f.description
            for v in descriptor.sources.values()
            for f in v.ref
            if f.description
        },
        descriptor=descriptor,
        compiler=compiler,
    )
