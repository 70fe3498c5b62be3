"""Linux system calls on x86-64, made directly: the program may have patched `os`."""

from __future__ import annotations

import ctypes
from functools import partial
from posix import strerror
from typing import Any, Callable

AUDIT_ARCH = 0xC000003E


def _numbered(text: str) -> dict[str, int]:
    return {name: int(number) for name, number in (each.split(":") for each in text.split())}


# These act only on the caller, or on descriptors that it holds.
HARMLESS = _numbered(
    """
    read:0 readv:19 pread64:17 preadv:295 write:1 writev:20 pwrite64:18 pwritev:296 close:3
    close_range:436 lseek:8 dup:32 dup2:33 dup3:292 pipe:22 pipe2:293 memfd_create:319
    ftruncate:77 fsync:74 fdatasync:75 fadvise64:221 stat:4 lstat:6 fstat:5 newfstatat:262
    statx:332 statfs:137 fstatfs:138 access:21 faccessat:269 faccessat2:439 readlink:89
    readlinkat:267 getdents64:217 getcwd:79 chdir:80 fchdir:81 umask:95 getxattr:191
    lgetxattr:192 mmap:9 mprotect:10 munmap:11 mremap:25 brk:12 madvise:28 msync:26 mbind:237
    get_mempolicy:239 futex:202 set_robust_list:273 rseq:334 sched_yield:24 sched_getaffinity:204
    getcpu:309 exit:60 exit_group:231 rt_sigaction:13 rt_sigprocmask:14 rt_sigreturn:15
    sigaltstack:131 restart_syscall:219 setitimer:38 getitimer:36 alarm:37 clock_gettime:228
    clock_getres:229 gettimeofday:96 time:201 nanosleep:35 clock_nanosleep:230 poll:7 ppoll:271
    select:23 pselect6:270 epoll_create1:291 epoll_ctl:233 epoll_wait:232 epoll_pwait:281
    eventfd2:290 sendto:44 recvfrom:45 getsockname:51 getpid:39 getppid:110 gettid:186 getuid:102
    geteuid:107 getgid:104 getegid:108 getgroups:115 getpgrp:111 getrandom:318 uname:63
    sysinfo:99 getrusage:98 times:100 getrlimit:97 seccomp:317 landlock_create_ruleset:444
    landlock_add_rule:445 landlock_restrict_self:446
    """
)
NUMBERS = {
    **HARMLESS,
    **_numbered(
        """
        open:2 openat:257 fcntl:72 ioctl:16 clone:56 clone3:435 prctl:157 prlimit64:302
        socketpair:53
        """
    ),
}

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_NO_NEW_PRIVS = 1, 4, 38

_HOLDING_THE_GIL = ctypes.PYFUNCTYPE(ctypes.c_long)(("syscall", ctypes.pythonapi))
_RELEASING_THE_GIL = ctypes.CFUNCTYPE(ctypes.c_long, use_errno=True)(("syscall", ctypes.pythonapi))


def prepared(name: str, *arguments: Any) -> Callable[[], int]:
    """A call to make later, which keeps the GIL and runs no bytecode."""
    return partial(_HOLDING_THE_GIL, *_words(name, arguments))


def call(name: str, *arguments: Any) -> int:
    result: int = _RELEASING_THE_GIL(*_words(name, arguments))
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {strerror(number)}")
    return result


def _words(name: str, arguments: tuple[Any, ...]) -> list[Any]:
    padded = (NUMBERS[name], *arguments, *[0] * (6 - len(arguments)))
    return [ctypes.c_long(each) if isinstance(each, int) else each for each in padded]
