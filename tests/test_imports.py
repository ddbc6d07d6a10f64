import graphlib

import grimp


def test_no_modules_import_one_another_in_a_circle():
    graph = grimp.build_graph("touchline", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 200
