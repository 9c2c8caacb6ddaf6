import grimp
import networkx as nx
import pytest


@pytest.mark.parametrize("package", ["fslviz.app", "fslviz.figures", "fslviz.workspace"])
def test_no_modules_import_each_other(package):
    """Imports inside functions and under TYPE_CHECKING count too."""
    imports = grimp.build_graph("fslviz", cache_dir=None)
    modules = {package, *imports.find_descendants(package)}
    graph = nx.DiGraph({module: imports.find_modules_directly_imported_by(module) for module in modules})
    assert [group for group in nx.strongly_connected_components(graph) if len(group) > 1] == []
