"""Redirects imports from the user's working trees to a Sentinel snapshot.

An editable install refers to the working tree by its absolute path, in a .pth file or in a meta path finder.
Python loads this module as sitecustomize, or from a .pth file of the overlay environment.
"""
import os
import sys
from importlib import machinery, util

SNAPSHOT = os.environ.get("SENTINEL_SNAPSHOT", "")
WORK_TREES = [path for path in os.environ.get("SENTINEL_WORK_TREES", "").split(os.pathsep) if path]
PACKAGE_DIRECTORIES = {"site-packages", "dist-packages"}


def is_within(root, path):
    return (path + os.sep).startswith(root + os.sep)


def map_path(path):
    """Returns the snapshot's counterpart of a path in a working tree, and any other path unchanged."""
    if not isinstance(path, str) or not os.path.isabs(path) or PACKAGE_DIRECTORIES.intersection(path.split(os.sep)):
        return path
    real_path = os.path.realpath(path)
    for root in WORK_TREES:
        if is_within(root, real_path):
            # The snapshot, the interpreter and a virtual environment's src directory can be below root.
            excluded = (SNAPSHOT, sys.prefix, sys.base_prefix, os.environ.get("SENTINEL_VIRTUAL_ENV") or SNAPSHOT)
            for directory in map(os.path.realpath, excluded):
                if is_within(directory, real_path) and not is_within(directory, root):
                    return path
            return SNAPSHOT + real_path[len(root):]
    return path


def map_spec(spec):
    """Returns the snapshot's counterpart of a module spec, or None if the snapshot lacks that module."""
    if spec is None:
        return None
    locations = spec.submodule_search_locations
    origin = map_path(spec.origin)
    if origin != spec.origin:
        if not os.path.exists(origin):
            return None
        locations = locations and [map_path(location) for location in locations]
        return util.spec_from_file_location(spec.name, origin, submodule_search_locations=locations)
    if isinstance(locations, list):
        locations[:] = map(map_path, locations)
    return spec


class RedirectingFinder:
    """Wraps the meta path finder of an editable install."""

    def __init__(self, finder):
        self.wrapped_finder = finder

    def __getattr__(self, name):
        return getattr(self.wrapped_finder, name)

    def find_spec(self, name, path=None, target=None):
        return map_spec(self.wrapped_finder.find_spec(name, path, target))


def redirect_finders():
    for index, finder in enumerate(sys.meta_path):
        module_name = getattr(finder, "__module__", "")
        if module_name.startswith("__editable__"):
            # setuptools tests the paths in these tables for existence, and also uses them in a path hook.
            tables = vars(sys.modules[module_name])
            for name, path in tables.get("MAPPING", {}).items():
                tables["MAPPING"][name] = map_path(path)
            for paths in tables.get("NAMESPACES", {}).values():
                paths[:] = map(map_path, paths)
        elif "editable" in module_name and hasattr(finder, "find_spec"):
            sys.meta_path[index] = RedirectingFinder(finder)


def add_project_paths(project):
    """Puts project and its src directory before the installed packages, which may include an old copy of it."""
    paths = [project]
    source = os.path.join(project, "src")
    if os.path.isdir(source) and not os.path.exists(os.path.join(source, "__init__.py")):
        paths.insert(0, source)
    indexes = [index for index, path in enumerate(sys.path) if os.path.basename(path) in PACKAGE_DIRECTORIES]
    index = min(indexes, default=len(sys.path))
    sys.path[index:index] = paths


def load_shadowed_sitecustomize():
    directory = os.path.dirname(__file__)
    spec = machinery.PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != directory])
    if spec is not None and spec.loader is not None:
        sys.modules["sitecustomize"] = module = util.module_from_spec(spec)
        spec.loader.exec_module(module)


if SNAPSHOT:
    sys.path[:] = map(map_path, sys.path)
    redirect_finders()
    if os.environ.get("SENTINEL_PYTHON_PROJECT"):
        add_project_paths(os.environ["SENTINEL_PYTHON_PROJECT"])
if __name__ == "sitecustomize":
    load_shadowed_sitecustomize()
