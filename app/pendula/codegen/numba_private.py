"""Has numba compile a function only to be linked into its callers.

Left to itself, numba optimises each function together with all that it calls, and makes machine
code of the lot. A function that lies five calls deep goes through that six times, though only the
last is ever run. Importing this imports numba.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _PartLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Keeps a function's instructions for its callers, and makes no machine code of them."""

    def _optimize_final_module(self) -> None:
        """Leave that to the driver."""

    def _finalize_final_module(self) -> None:
        """Set the instructions aside, and load only the variables, to which numba will write."""
        self._finalized = True
        instructions = self._get_module_for_linking()
        variables = [
            f'@"{variable.name}" = common global ptr null'
            for variable in instructions.global_variables
            if variable.linkage == llvm.Linkage.common
        ]
        self._final_module = llvm.parse_assembly("\n".join(variables))
        super()._finalize_final_module()


class PartCompiler(Compiler):  # type: ignore[misc]
    """As a `pipeline_class`, compiles a function that Python will never call."""

    def define_pipelines(self) -> Any:
        """Give the usual passes, which will write to a library for linking."""
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), "part")
        return super().define_pipelines()
