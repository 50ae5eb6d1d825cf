"""Dependencies point one way, and built-in components see only what plug-ins see."""
import re
from collections import defaultdict

from harness import TOP

LAYERS = ["framework", "components", "cli"]
PUBLIC = [TOP / "framework/include", TOP / "components/common/include"]
SOURCES = sorted(path for folder in [*LAYERS, "examples", "templates"] for path in (TOP / folder).rglob("*")
                 if path.suffix in (".c", ".h", ".cpp", ".hpp"))
# The assembly input and the importer of llvm:CPU are two faces of one adapter.
SHARED = {"components/sources/llvm/adapter.h", "components/sources/llvm/target.h"}


def includes(path):
    """The project's headers that a file names."""
    for mark, name in re.findall(r'^#include ([<"])(.*?)[>"]', path.read_text(), re.M):
        folders = PUBLIC if mark == "<" else [path.parent, TOP]
        yield from [(folder / name).resolve() for folder in folders if (folder / name).exists()][:1]


def is_public(path):
    return any(path.is_relative_to(folder) for folder in PUBLIC)


def name(path):
    return str(path.relative_to(TOP))


EDGES = [(path, header) for path in SOURCES for header in includes(path)]


def test_no_layer_includes_one_above_it():
    rank = lambda path: [*LAYERS, "examples", "templates"].index(path.relative_to(TOP).parts[0])
    assert len(EDGES) > 400
    assert not [(name(path), name(header)) for path, header in EDGES if rank(header) > rank(path)]


def test_a_private_header_stays_in_its_folder():
    """Commands may use the libraries under components/, and a module what its loader declares."""
    def may_see(path, header):
        if path.is_relative_to(TOP / "cli"):
            return not header.is_relative_to(TOP / "framework")
        if path.is_relative_to(TOP / "framework"):
            return not is_public(path)
        return path.parent in (header.parent, header.parent / "module") or path.is_relative_to(TOP / "examples")

    assert not [(name(path), name(header)) for path, header in EDGES if not is_public(header) and not may_see(path, header)]


def test_no_two_components_share_a_private_header():
    def private(path):
        return {inner for header in includes(path) if not is_public(header) for inner in {header, *private(header)}}

    users = defaultdict(list)
    for path in SOURCES:
        if path.is_relative_to(TOP / "components") and re.search(r"^CW_\w*TYPE\(", path.read_text(), re.M):
            for header in private(path):
                users[name(header)].append(path.name)
    assert users and not {header: files for header, files in users.items() if len(files) > 1 and header not in SHARED}
