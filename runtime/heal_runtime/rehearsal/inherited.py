"""Give the copy private stand-ins for the descriptors and the memory that the program shares."""

from __future__ import annotations

import ctypes
import posix
from _io import FileIO
from stat import S_ISCHR, S_ISDIR, S_ISREG
from typing import Container, NamedTuple

from heal_runtime.rehearsal import kernel

PROT_NONE, PROT_READ, PROT_WRITE = 0, 1, 2
_PRIVATE_IN_PLACE, _ANONYMOUS, _NO_RESERVE = 0x12, 0x20, 0x4000
_MOVE_TO = 3
_LARGEST_FILE_COPY, _LARGEST_MEMORY_COPY = 16 << 20, 256 << 20
HARMLESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")


class Mapping(NamedTuple):
    start: int
    size: int
    protection: int
    offset: int
    inode: int
    path: bytes


def read_file(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


def shared_mappings() -> list[Mapping]:
    found = []
    for line in read_file("/proc/self/maps").splitlines():
        if line[line.index(b" ") + 4] == ord("s"):
            span, modes, offset, _, inode, *path = line.split(None, 5)
            start, end = (int(each, 16) for each in span.split(b"-"))
            protection = sum(1 << bit for bit in range(3) if modes[bit] != ord("-"))
            found.append(
                Mapping(start, end - start, protection, int(offset, 16), int(inode), b"".join(path))
            )
    return found


def make_private(mapping: Mapping) -> None:
    start, size, protection, offset, _, path = mapping
    file = _mapped_file(mapping)
    is_device = not path.startswith(b"/") or (
        path.startswith(b"/dev/") and not path.startswith((b"/dev/shm/", b"/dev/zero"))
    )
    if file is not None:
        kernel.call("mmap", start, size, protection, _PRIVATE_IN_PLACE | _NO_RESERVE, file, offset)
        posix.close(file)
    elif is_device or not protection & PROT_READ or size > _LARGEST_MEMORY_COPY:
        # The copy dies if it touches this, and what it would have done stays unknown.
        kernel.call("mmap", start, size, PROT_NONE, _PRIVATE_IN_PLACE | _ANONYMOUS, -1)
    else:
        copy = kernel.call("mmap", 0, size, PROT_READ | PROT_WRITE, 2 | _ANONYMOUS, -1)
        ctypes.memmove(copy, start, size)
        kernel.call("mremap", copy, size, size, _MOVE_TO, start)
        kernel.call("mprotect", start, size, protection)


def _mapped_file(mapping: Mapping) -> int | None:
    try:
        status = posix.stat(mapping.path)
        is_it = S_ISREG(status.st_mode) and status.st_ino == mapping.inode
        return posix.open(mapping.path, posix.O_RDONLY) if is_it else None
    except OSError:
        return None


def replace_descriptors(program: int, kept: int) -> tuple[list[int], list[int]]:
    """Refill the copy's closed descriptors. Returns those that cannot be read, and written."""
    folder = f"/proc/{program}/fd"
    unreadable, unwritable = [], []
    output = {_identity(f"{folder}/{number}") for number in (1, 2)}
    for number in sorted(map(int, posix.listdir(folder))):
        try:
            stand_in = None if number == kept else _stand_in(program, number, output)
        except FileNotFoundError:  # another thread has closed it
            continue
        if stand_in is not None:
            made, can_read, can_write = stand_in
            if made != number:
                posix.dup2(made, number)
                posix.close(made)
            unreadable += [number] * (not can_read)
            unwritable += [number] * (not can_write)
    return unreadable, unwritable


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = posix.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _stand_in(program: int, number: int, output: Container[object]) -> tuple[int, bool, bool]:
    path = f"/proc/{program}/fd/{number}"
    status, facts = posix.stat(path), read_file(f"/proc/{program}/fdinfo/{number}").split()
    offset, access = int(facts[1]), int(facts[3], 8)
    mode, size = access & posix.O_ACCMODE, status.st_size
    is_harmless_device = S_ISCHR(status.st_mode) and posix.readlink(path) in HARMLESS_DEVICES
    is_file = S_ISREG(status.st_mode) and posix.readlink(path).startswith("/")
    original = None
    if (is_file or is_harmless_device or S_ISDIR(status.st_mode)) and mode != posix.O_WRONLY:
        try:
            original = posix.open(path, posix.O_RDONLY)  # with an offset of its own
        except PermissionError:
            pass
    is_output = (status.st_dev, status.st_ino) in output
    if original is not None and (
        mode == posix.O_RDONLY or size > _LARGEST_FILE_COPY or not (is_file or is_output)
    ):
        posix.lseek(original, offset, 0)
        return original, True, False
    made = kernel.call("memfd_create", b"rehearsal", 0)
    if original is not None:
        with FileIO(original) as source, FileIO(made, "w", closefd=False) as copy:
            copy.write(source.readall() if is_file else b"")
    if is_file:
        posix.ftruncate(made, size)
        posix.lseek(made, size if access & posix.O_APPEND and mode == posix.O_WRONLY else offset, 0)
        kernel.call("fcntl", made, 4, access & posix.O_APPEND)  # F_SETFL
    return made, original is not None, is_file or is_output or is_harmless_device
