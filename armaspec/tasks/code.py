"""What a user's function or class depends on. Installed code is known by its name and its source file."""

import dis
import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

INSTALLED_FOLDERS = tuple(
    os.path.join(folder, "")
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[1]),
        # Packages elsewhere on the path, as `pip install --target` and a cluster's modules leave them.
        *(
            str(record.with_name(record.name.partition("-")[0]))
            for entry in sys.path
            for record in Path(entry).absolute().glob("*.dist-info")
        ),
    )
)


def file_of(module: Any) -> str | None:
    """The module's file, without waking a module that loads lazily."""
    return vars(module).get("__file__") if type(module) is ModuleType else None


def is_installed(module: Any) -> bool:
    """Whether the module belongs to Python, to an installed package or to armaspec."""
    if file := vars(module).get("__file__"):
        return file.startswith(INSTALLED_FOLDERS)
    return module.__name__ in sys.builtin_module_names


def last_edit() -> int:
    """When any of the user's own imported modules was last changed on disk, in nanoseconds."""
    files = filter(None, map(file_of, list(sys.modules.values())))
    own = [file for file in files if not file.startswith(INSTALLED_FOLDERS) and os.path.exists(file)]
    return max((os.stat(file).st_mtime_ns for file in own), default=0)


@cache
def source_digest(module: ModuleType) -> str | None:
    """The digest of an installed module's source, which changes when its package is upgraded."""
    file = file_of(module)
    if file is None or not file.endswith(".py"):
        return None
    # Line ends differ between a clone on Windows and the same one on a cluster.
    return hashlib.sha256(b"\n".join(Path(file).read_bytes().splitlines())).hexdigest()


def installed_name(value: Any) -> list[Any] | None:
    """The name and source of a function or class that an installed module holds, or else None."""
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    module = sys.modules.get(str(getattr(value, "__module__", None)))
    if not isinstance(name, str) or module is None or not is_installed(module):
        return None
    with suppress(AttributeError):
        if attrgetter(name)(module) is value:
            return [module.__name__, name, source_digest(module)]
    return None


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """The instructions of the code, and of the functions defined inside it."""
    for instruction in dis.get_instructions(code):
        if instruction.opname != "EXTENDED_ARG":
            yield instruction
        if isinstance(instruction.argval, CodeType):
            yield from instructions(instruction.argval)


def code_parts(code: CodeType) -> list[Any]:
    """What the code does, without its file, line numbers and docstring."""
    steps = [(step.opname, step.argval) for step in dis.get_instructions(code)]
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return [arguments, steps, code.co_exceptiontable]


def function_parts(function: FunctionType) -> list[Any]:
    """Its code and defaults, and the values, helpers and modules that it refers to."""
    steps = list(instructions(function.__code__))
    referred = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            referred.append(cell.cell_contents)
    if not str(function.__globals__.get("__file__")).startswith(INSTALLED_FOLDERS):
        read = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        referred += [function.__globals__.get(name) for name in dict.fromkeys(read)]
        referred += imported_inside(function, steps)
    names = sorted({step.argval for step in steps if isinstance(step.argval, str)})
    used = [used_part(value, names) for value in referred]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function), used]


def imported_inside(function: FunctionType, steps: list[dis.Instruction]) -> list[ModuleType]:
    """The modules that the function's own import statements give."""
    modules = []
    for level, wanted, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                modules.append(
                    __import__(step.argval, function.__globals__, None, wanted.argval, level.argval)
                )
    return modules


def used_part(value: Any, names: list[str], enclosing: tuple[ModuleType, ...] = ()) -> Any:
    """Of a user's module, only the members with these names. Any other value is used whole."""
    if not isinstance(value, ModuleType) or is_installed(value):
        return value
    if value in enclosing:
        return value.__name__
    members = vars(value)
    return {name: used_part(members[name], names, (*enclosing, value)) for name in names if name in members}


def members_of(holder: type | ModuleType) -> dict[str, Any]:
    """The members of a user's class or module, without Python's own bookkeeping."""
    return {
        name: member
        for name, member in sorted(vars(holder).items())
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
    }
