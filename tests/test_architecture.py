"""The boundaries that import-linter cannot state."""

import ast
import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp
import pytest

from wakeful.core.db.fields import Table
from wakeful.scheduler import tables

ROOT = Path(__file__).parents[1]
PACKAGES = sorted(path.name for path in (ROOT / ".dev/wakeful").iterdir() if path.is_symlink())
SOURCES = [path for name in PACKAGES for path in sorted((ROOT / name).rglob("*.py"))]
MOST_MODULES = 14

TABLES = {
    name: table
    for name, table in vars(tables).items()
    if isinstance(table, type) and issubclass(table, Table) and table is not Table
}
SQL_NAMES = "|".join(table.Meta.table for table in TABLES.values())
SQL_WRITE = re.compile(rf"\b(UPDATE|INTO|DELETE\s+FROM)\s+({SQL_NAMES})\b")
ROW_NAMES = re.compile(r"(\w+\.)*(job|run|delivery|event)s?")


def reaches_into_the_scheduler(source):
    """The lines that query one of its tables, make a row for one, or store one."""
    tree = ast.parse(source)
    imported = {
        alias.asname or alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module == tables.__name__
        for alias in node.names
        if alias.name in TABLES
    }
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name(name)) | ast.Call(ast.Name(name)) if name in imported:
                yield node.lineno
            case ast.Constant(str(text)) if SQL_WRITE.search(text):
                yield node.lineno
            case ast.Call(ast.Attribute(owner, "save" | "delete" | "insert" | "insert_new"), args):
                rows = [ast.unparse(one).strip("[]") for one in (owner, *args[:1])]
                if any(map(ROW_NAMES.fullmatch, rows)):
                    yield node.lineno


@pytest.mark.parametrize(
    "line",
    [
        "Job.filter(id=1).update(name='a')",
        "Job(name='a')",
        "Query('UPDATE runs SET status = 1')",
        "db.save([turn.run], 'status')",
        "job.delete()",
    ],
)
def test_a_reach_into_the_scheduler_is_noticed(line):
    assert list(reaches_into_the_scheduler(f"from {tables.__name__} import Job\n{line}")) == [2]


def test_only_the_scheduler_uses_its_tables():
    exempt = (ROOT / "scheduler", ROOT / "gateway/migrations")
    found = [
        f"{path.relative_to(ROOT)}:{line}"
        for path in SOURCES
        if not any(map(path.is_relative_to, exempt))
        for line in reaches_into_the_scheduler(path.read_text())
    ]
    assert found == []


def test_no_module_imports_itself_at_any_remove():
    """Imports inside functions and for type checking count too."""
    graph = grimp.build_graph(*(f"wakeful.{name}" for name in PACKAGES), cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(imports) >= len(SOURCES) - 10
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as cycle:
        pytest.fail(" <- ".join(cycle.args[1]))


def test_a_folder_can_be_taken_in_at_a_glance():
    sizes = Counter(path.parent for path in SOURCES if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}


def test_importing_a_package_runs_nothing():
    """Or a command would load more than it needs, and start later."""
    inits = [path for path in SOURCES if path.name == "__init__.py"]
    assert inits
    exports_lazily = ROOT / "gateway/__init__.py"
    assert [path for path in inits if path.read_text()] == [exports_lazily]


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for path in SOURCES
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert {name for name, uses in names.items() if uses > 1} <= {"Migration"}
