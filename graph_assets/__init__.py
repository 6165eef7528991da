"""Keep a graph database equal to files, SQL tables, Kafka topics and other graphs, as Dagster assets."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graph_assets.api import load, query
    from graph_assets.errors import ConfigError, GraphAssetsError, LoadError
    from graph_assets.exports import read_label
    from graph_assets.loading.report import Report
    from graph_assets.orchestration.component import GraphPipelineComponent
    from graph_assets.orchestration.definitions import build_asset_specs, build_definitions, load_definitions
    from graph_assets.orchestration.resources import (
        EmbeddedGraphResource,
        EzooResource,
        FalkorDBResource,
        GraphResource,
        GremlinResource,
        HugeGraphResource,
        Neo4jResource,
        UltipaResource,
    )
    from graph_assets.orchestration.translator import GraphTranslator, MappingData
    from graph_assets.pipeline import Pipeline, read_pipeline

__all__ = [
    "ConfigError",
    "EmbeddedGraphResource",
    "EzooResource",
    "FalkorDBResource",
    "GraphAssetsError",
    "GraphPipelineComponent",
    "GraphResource",
    "GraphTranslator",
    "GremlinResource",
    "HugeGraphResource",
    "LoadError",
    "MappingData",
    "Neo4jResource",
    "Pipeline",
    "Report",
    "UltipaResource",
    "build_asset_specs",
    "build_definitions",
    "load",
    "load_definitions",
    "query",
    "read_label",
    "read_pipeline",
]

# Imported on use, so that the command line's --help does not wait for Dagster and pandas.
_MODULES = {
    **{name: "orchestration.resources" for name in __all__ if name.endswith("Resource")},
    **{name: "errors" for name in __all__ if name.endswith("Error")},
    "GraphPipelineComponent": "orchestration.component",
    "GraphTranslator": "orchestration.translator",
    "MappingData": "orchestration.translator",
    "Pipeline": "pipeline",
    "Report": "loading.report",
    "load": "api",
    "query": "api",
    "build_asset_specs": "orchestration.definitions",
    "build_definitions": "orchestration.definitions",
    "load_definitions": "orchestration.definitions",
    "read_label": "exports",
    "read_pipeline": "pipeline",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
