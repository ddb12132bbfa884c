"""A user's sweep file, as text that travels with the work and runs wherever that arrives."""

import ast
import builtins
import linecache
import sys
import tokenize
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from traceback import extract_tb, walk_stack
from types import ModuleType
from typing import Any, Self

from pydantic import ValidationError

from trainables.errors import InputError, invalid
from trainables.files import digest, replace_text

MODULE_PREFIX = "own_code_"


@dataclass(frozen=True)
class OwnCode:
    """`texts` has, by module name, the file at `path` and those beside it that it imports.

    Nothing reads the files again, so they may change or be missing on other nodes.
    """

    path: Path
    texts: Mapping[str, str]

    @classmethod
    def read(cls, path: Path) -> Self:
        texts: dict[str, str] = {}
        waiting = [path]
        while waiting:
            if (file := waiting.pop()).stem not in texts:
                texts[file.stem], tree = _parse(file)
                beside = (path.with_name(f"{name}.py") for name in imported_modules(tree))
                waiting += filter(Path.is_file, beside)
        return cls(path, texts)

    def write(self, folder: Path) -> Path:
        """Make a copy that `read` takes for the same code, and return its main file."""
        for name, text in self.texts.items():
            replace_text(folder / f"{name}.py", text)
        return folder / self.path.name

    @cached_property
    def digest(self) -> str:
        """It stays the same under edits that cannot change what a round computes."""
        trees = {name: _Essence().visit(ast.parse(text)) for name, text in self.texts.items()}
        essences = {name: ast.unparse(tree) for name, tree in trees.items()}
        return digest([essences.pop(self.path.stem), essences])

    def module(self) -> ModuleType:
        """Runs the file, unless this process has. Its classes can then be found by name."""
        return self._load(self.path.stem)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn an error that the user's lines led to into one message, with the last of them."""
        try:
            yield
        except (Exception, SystemExit) as error:
            files = {str(self._file(name)) for name in self.texts}
            own = [frame for frame in extract_tb(error.__traceback__) if frame.filename in files]
            if not own:
                raise
            where = f"{own[-1].filename}, line {own[-1].lineno}"
            raise InputError(f"{where}: {_reason(error)}") from None

    def place_of(self, word: str) -> str:
        """The file and line where a class of this name is defined, or else it is last named."""
        places = [
            (isinstance(node, ast.ClassDef), name == self.path.stem, node.lineno, name)
            for name, text in self.texts.items()
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.ClassDef | ast.Constant | ast.keyword | ast.Name)
            and word in (getattr(node, field, None) for field in ("name", "value", "arg", "id"))
        ]
        if not places:
            return str(self.path)
        *_, line, name = max(places)
        return f"{self._file(name)}, line {line}"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """So whatever is unpickled after this can be of the user's classes."""
        vars(self).update(state)
        self.module()

    def _file(self, name: str) -> Path:
        return self.path.with_name(f"{name}.py")

    def _load(self, name: str) -> ModuleType:
        full_name = MODULE_PREFIX + self.digest + f"_{name}" * (name != self.path.stem)
        if getattr(sys.modules.get(full_name), "__own_code__", None) == self:
            return sys.modules[full_name]
        file, text = str(self._file(name)), self.texts[name]
        linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
        module = sys.modules[full_name] = ModuleType(full_name)
        own_builtins = {**vars(builtins), "__import__": self._import}
        vars(module).update(__file__=file, __own_code__=self, __builtins__=own_builtins)
        try:
            exec(compile(text, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[full_name]
            raise
        return module

    def _import(self, name: str, *others: Any, **options: Any) -> ModuleType:
        is_beside = name in self.texts and name != self.path.stem
        return self._load(name) if is_beside else __import__(name, *others, **options)


def is_loading() -> bool:
    """Whether a user's file, as cyclesweep runs it, has made this call."""
    return any("__own_code__" in frame.f_globals for frame, _ in walk_stack(None))


class _Essence(ast.NodeTransformer):
    """Drops docstrings, the script's main block and the number of trials. Comments are gone."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        is_main = ast.unparse(node.test) == "__name__ == '__main__'"
        return node.orelse if is_main else self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if ast.unparse(node.targets[0]) == "SWEEP" and isinstance(call := node.value, ast.Call):
            call.keywords = [k for k in call.keywords if k.arg not in ("trials", "demo_trials")]
        return node


def _parse(file: Path) -> tuple[str, ast.Module]:
    try:
        with tokenize.open(file) as stream:
            text = stream.read()
        return text, ast.parse(text)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Correct the path.") from None
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno or 1}: SyntaxError: {error.msg}") from None
    except ValueError:
        raise InputError(f"{file} is not Python text. Save it as UTF-8.") from None


def imported_modules(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


def _reason(error: BaseException) -> str:
    if isinstance(error, ValidationError):
        return invalid(error)
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
