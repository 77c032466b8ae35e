"""Arrays that a kernel can pass to its helpers for free."""

from typing import Any

from numba.core.typing import signature
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def borrow(_: Any, array: Any) -> Any:
    """A view with no reference count, which would cost more than reading a short line does.

    Only for a kernel's own arguments, since its caller keeps those alive.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, value=arguments[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return signature(array, array), generate
