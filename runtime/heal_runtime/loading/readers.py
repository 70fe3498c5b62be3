"""Show tools that read bytecode the code that Python itself would have made.

They understand nothing else. Each adapter changes the one place where its tool takes in a
function or its code; `hooks` applies it once the tool's module has loaded. The program's own
functions stay as they are, so they can still be healed when Python runs them.
"""

from __future__ import annotations

import dis
import marshal
from types import CodeType, FunctionType, MethodType
from typing import Any, Callable

from heal_runtime.instrument.compiler import PATCHING
from heal_runtime.loading.originals import uninstrumented, uninstrumented_function

# By the id of the plain code that torch was given: that code, and the code of the real frame.
_running_as: dict[int, tuple[CodeType, CodeType]] = {}


def adapt_standard_library() -> None:
    _adapt_dis(dis)
    if not PATCHING:
        _adapt_marshal(marshal)


def _adapt_dis(module: Any) -> None:
    """A reader that has a code object may be at an offset in it, so that stays as it is."""
    get_code_object = module._get_code_object

    def get_plain_code(value: Any) -> Any:
        code = get_code_object(value)
        return uninstrumented(code) if type(value) in (FunctionType, MethodType) else code

    module._get_code_object = get_plain_code


def _adapt_marshal(module: Any) -> None:
    """Rewritten code has constants that cannot be saved."""
    dumps = module.dumps

    def dumps_plain(value: Any, *args: Any, **kwargs: Any) -> Any:
        return dumps(uninstrumented(value), *args, **kwargs)

    module.dumps = dumps_plain


def _adapt_numba(module: Any) -> None:
    get_function, get_code = module.get_function_object, module.get_code_object
    module.get_function_object = lambda value: uninstrumented_function(get_function(value))
    module.get_code_object = lambda function: uninstrumented(get_code(function))


def _adapt_torch_frames(module: Any) -> None:
    """`torch.compile` takes a frame that is about to run."""
    compile_code = module._compile

    def compile_plain(code: CodeType, *args: Any, **kwargs: Any) -> Any:
        plain = uninstrumented(code)
        if plain is not code:
            _running_as[id(plain)] = plain, code
        return compile_code(plain, *args, **kwargs)

    module._compile = compile_plain


def _adapt_torch_guards(module: Any) -> None:
    """Its guards read the real frame's variables by position, and that has more of them."""
    get_index = module.get_framelocals_idx

    def get_real_index(code: CodeType, name: str) -> Any:
        _, running = _running_as.get(id(code), (code, code))
        return get_index(running, name)

    module.get_framelocals_idx = get_real_index


def _adapt_torch_calls(module: Any) -> None:
    """It also reads the functions which that frame calls."""
    get_code = module.UserFunctionVariable.get_code
    module.UserFunctionVariable.get_code = lambda self: uninstrumented(get_code(self))


def _adapt_pony(module: Any) -> None:
    """Pony turns a lambda or a generator expression into SQL."""
    decompiler = module.Decompiler
    start = decompiler.__init__
    decompiler.__init__ = lambda self, code, *rest: start(self, uninstrumented(code), *rest)


ADAPTERS: dict[str, Callable[[Any], None]] = {
    "numba.core.bytecode": _adapt_numba,
    "pony.orm.decompiling": _adapt_pony,
    "torch._dynamo.convert_frame": _adapt_torch_frames,
    "torch._dynamo.guards": _adapt_torch_guards,
    "torch._dynamo.variables.functions": _adapt_torch_calls,
}
