"""Machine code as bytes, and its loading into this process.

Only LLVM is needed for that, which takes a tenth of the time to start that numba does.
"""

import ctypes
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Self

import llvmlite.binding as llvm

from pendula.algebra.arrays import ROUTINES
from pendula.cache.entries import entry
from pendula.cache.versions import processor

_OPTIMISATION_LEVEL = 3
_C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)

# The C library's stand-ins for the functions of numba's own that drivers name. All but the first
# would report an exception, and no driver raises one.
_IN_PLACE_OF_NUMBA = {
    "numba_nextafter": "nextafter",
    "numba_do_raise": "abort",
    "numba_gil_ensure": "abort",
    "numba_gil_release": "abort",
    "numba_runtime_build_excinfo_struct": "abort",
    "numba_unpickle": "abort",
}

_lock = threading.RLock()
_engines: dict["MachineCode", Any] = {}  # each holds its code in memory, so none is ever dropped


class MachineCode(NamedTuple):
    """An object file, and the names of the functions outside it that it calls."""

    content: bytes
    imports: tuple[str, ...]

    @classmethod
    def of(cls, content: bytes, module: Any) -> Self:
        """Describe the object file `content`, which was compiled from LLVM's `module`."""
        symbols = [*module.functions, *module.global_variables]
        declared = [symbol.name for symbol in symbols if symbol.is_declaration]
        return cls(content, tuple(name for name in declared if not name.startswith("llvm.")))


class Address(int):
    """The address of the function with this `name` in some machine `code`, which it loads.

    It is pickled as that code, so a kept result may hold one.
    """

    code: MachineCode
    name: str

    def __new__(cls, code: MachineCode, name: str) -> Self:
        """Load the `code` if need be, and find the function with this `name` in it."""
        with _lock:
            if code not in _engines:
                _engines[code] = _loaded(code)
            address = super().__new__(cls, _engines[code].get_function_address(name))
        address.code = code
        address.name = name
        return address

    def __reduce__(self) -> tuple[Any, ...]:
        return Address, (self.code, self.name)


def kept_addresses(name: str, make: Callable[[], tuple[Address, ...]]) -> tuple[Address, ...]:
    """Give the addresses in the cache's entry with this `name`, or else `make` and keep them."""
    addresses: tuple[Address, ...] = pickle.loads(entry(name, lambda: pickle.dumps(make())))
    return addresses


def compiled(assembly: str, optimise: bool = True) -> MachineCode:
    """Compile a module of LLVM's `assembly` for this processor, and perhaps `optimise` it."""
    level = _OPTIMISATION_LEVEL if optimise else 0
    machine = _target_machine(level)
    module = llvm.parse_assembly(assembly, llvm.create_context())
    module.triple = llvm.get_process_triple()
    module.data_layout = str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.slp_vectorization = False  # the vectors are written out
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return MachineCode.of(machine.emit_object(module), module)


def _target_machine(level: int = _OPTIMISATION_LEVEL) -> Any:
    """Describe this processor to LLVM, with numba's options and this `level` of optimisation."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    name, features = processor()
    return target.create_target_machine(
        cpu=name,
        features=features,
        opt=level,
        reloc="static" if target.name.startswith("x86") else "default",
        codemodel="jitdefault",
        jit=True,
    )


def _loaded(code: MachineCode) -> Any:
    """Link some `code` in an engine of its own, so that its names can clash with no others."""
    machine = _target_machine()
    imports = llvm.parse_assembly(
        "\n".join(f'@"{name}" = external global i8' for name in code.imports)
    )
    imports.triple = llvm.get_process_triple()
    engine = llvm.create_mcjit_compiler(imports, machine)
    for symbol in imports.global_variables:
        engine.add_global_mapping(symbol, _address_of_import(symbol.name))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.content))
    engine.finalize_object()
    return engine


def _address_of_import(name: str) -> int:
    """Find the function with this `name`: the graph's, the C library's, Python's, or numba's."""
    if name in ROUTINES:
        return ROUTINES[name].address()
    c_name = _IN_PLACE_OF_NUMBA.get(name, name)
    for library in (_C_LIBRARY, ctypes.pythonapi):
        with suppress(AttributeError):
            return ctypes.cast(getattr(library, c_name), ctypes.c_void_p).value or 0
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()  # which tells LLVM of all numba's own
    address: int | None = llvm.address_of_symbol(name)
    if not address:
        raise RuntimeError(f"Compiled code calls {name}, which is nowhere to be found.")
    return address
