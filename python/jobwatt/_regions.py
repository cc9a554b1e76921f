"""The decorator and the context manager that mark regions."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from typing import Any, AsyncGenerator, Callable, Generator, TypeVar, overload

from . import _marks

_Function = Callable[..., Any]
_Decorated = TypeVar("_Decorated", bound=_Function)


class region(_marks.Region):
    """Marks a `with` or `async with` block, or a function. It serves any number at once."""

    __slots__ = ()

    def __call__(self, function: _Decorated) -> _Decorated:
        return monitor(self.name)(function)

    async def __aenter__(self) -> None:
        self._enter(sys._getframe(1))

    async def __aexit__(self, *_: object) -> None:
        self._exit(sys._getframe(1))

    def __reduce__(self) -> tuple[type[region], tuple[str]]:
        return type(self), (self.name,)

    def __repr__(self) -> str:
        return f"jobwatt.region({self.name!r})"


def _wrap_function(function: _Function, marked: region) -> _Function:
    begin, end = marked._begin, marked._end

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        begin()
        try:
            return function(*args, **kwargs)
        finally:
            end()
    return wrapper


def _wrap_generator(function: _Function, marked: region) -> _Function:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with marked:
            return (yield from function(*args, **kwargs))

    code = getattr(function, "__code__", None)
    if code and code.co_flags & inspect.CO_ITERABLE_COROUTINE:
        return types.coroutine(wrapper)
    return wrapper


def _wrap_coroutine(function: _Function, marked: region) -> _Function:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with marked:
            return await function(*args, **kwargs)
    return wrapper


def _first_step(inner: AsyncGenerator[Any, Any]) -> Any:
    """Hides the generator from the event loop, which would close it while its wrapper does."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda _: None)
    try:
        return inner.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _wrap_async_generator(function: _Function, marked: region) -> _Function:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with marked:
            inner = function(*args, **kwargs)
            step = _first_step(inner)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    step = inner.athrow(error)
    return wrapper


_KINDS: list[tuple[Callable[[object], bool], Callable[[_Function, region], _Function]]] = [
    (inspect.isasyncgenfunction, _wrap_async_generator),
    (inspect.iscoroutinefunction, _wrap_coroutine),
    (inspect.isgeneratorfunction, _wrap_generator),
]


def _default_name(function: object) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name: str = getattr(function, "__qualname__", type(function).__qualname__)
    return name.rpartition("<locals>.")[2]


def _decorate(function: Any, name: str | None) -> Any:
    if isinstance(function, (classmethod, staticmethod)):
        return type(function)(_decorate(function.__func__, name))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"jobwatt.monitor decorates functions and methods, not {function!r}")
    wrap = next((wrap for is_kind, wrap in _KINDS
                 if is_kind(function) or is_kind(type(function).__call__)), _wrap_function)
    marked = region(_default_name(function) if name is None else name)
    return functools.update_wrapper(wrap(function, marked), function)


@overload
def monitor(region_name: str | None = None) -> Callable[[_Decorated], _Decorated]: ...
@overload
def monitor(region_name: _Decorated) -> _Decorated: ...


def monitor(region_name: Any = None) -> Any:
    """Marks each call of a function as a region, by default under its qualified name.

    A call of a generator or a coroutine lasts from its first step until it ends or is closed.
    """
    if region_name is None or isinstance(region_name, str):
        return lambda function: _decorate(function, region_name)
    return _decorate(region_name, None)
