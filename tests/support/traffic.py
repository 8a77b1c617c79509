"""Counts what passes between the host and a wgpu device, at wgpu's own interface."""

from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest.mock import patch


@contextmanager
def counted_traffic():
    from wgpu.backends import wgpu_native as native

    traffic = Counter()

    def counting(kind, method, name, amount):
        real = getattr(kind, method)

        def call(*arguments, **options):
            result = real(*arguments, **options)
            traffic[name] += amount(arguments, result)
            return result

        return patch.object(kind, method, call)

    with ExitStack() as stack:
        for each in (
            counting(native.GPUBuffer, "map_async", "waits", lambda *_: 1),
            counting(
                native.GPUBuffer, "read_mapped", "bytes back", lambda _, result: result.nbytes
            ),
            counting(
                native.GPUQueue,
                "write_buffer",
                "bytes out",
                lambda given, _: memoryview(given[3]).nbytes,
            ),
            counting(native.GPUDevice, "create_buffer", "new buffers", lambda *_: 1),
        ):
            stack.enter_context(each)
        yield traffic
