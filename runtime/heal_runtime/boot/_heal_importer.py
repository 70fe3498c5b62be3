"""Import heal-lsp's own packages into the user's process.

They are found by path, because our site-packages must not shadow the program's. Their bytecode
is kept in our cache: an installation holds none for the program's Python, and may be read-only.
"""

from __future__ import annotations

import marshal
import sys
from _io import FileIO
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import source_hash, spec_from_file_location
from os import getpid, makedirs, replace, stat
from os.path import dirname, join
from types import CodeType


class _Loader(SourceFileLoader):
    cache: str | None = None

    def get_code(self, fullname: str) -> CodeType:
        status = stat(self.path)
        key = f"{sys.version} {sys.flags.optimize} {self.path}".encode("utf-8", "surrogateescape")
        entry = join(self.cache or "", source_hash(key).hex())
        stamp = f"{status.st_mtime_ns} {status.st_size}".encode()
        try:
            data = self.get_data(entry)
            if data[:8] == source_hash(stamp + data[8:]):
                cached: CodeType = marshal.loads(data[8:])
                return cached
        except OSError:
            pass
        code = compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)
        if self.cache:
            payload = marshal.dumps(code)
            _save(entry, source_hash(stamp + payload) + payload)
        return code


def _save(entry: str, data: bytes) -> None:
    try:
        makedirs(dirname(entry), mode=0o700, exist_ok=True)
        with FileIO(f"{entry}.{getpid()}", "w") as file:
            file.write(data)
        replace(file.name, entry)
    except OSError:
        pass


class _Finder:
    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        top, *rest = name.split(".")
        if top not in self._folders:
            return None
        stem = join(self._folders[top], *rest)
        for file in (stem + ".py", join(stem, "__init__.py")):
            try:
                stat(file)
            except OSError:
                continue
            return spec_from_file_location(name, file, loader=_Loader(name, file))
        return None


def install(folders: dict[str, str], cache: str | None) -> None:
    _Loader.cache = cache
    sys.meta_path.insert(0, _Finder(folders))
