"""Turns the user's CUDA C into what a device's compiler is given. Every line keeps its number."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._errors import CompileError
from .missing import TEXTURES

FILENAME = "<SourceModule>"
PARAMETERS_PREFIX = "cudapy_parameters_"

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
_SUPPLIED_HEADER = re.compile(
    r"""^[ \t]*\#[ \t]*include[ \t]*[<"]
    ((?:assert|float|inttypes|limits|math|stdbool|stddef|stdint|stdio|stdlib|string|time|cuComplex)\.h
    |(?:cuda|cuda_runtime|cuda_runtime_api|device_functions|device_launch_parameters|math_functions|vector_types)\.h
    |c(?:assert|float|limits|math|stddef|stdint|stdio|stdlib|string)|iostream|pycuda-(?:complex|helpers)\.hpp)[>"]""",
    re.MULTILINE | re.VERBOSE,
)
# These declare the sized integers themselves, with `long long` for those of 64 bits.
_LIBRARY_HEADER = re.compile(r"#\s*include\s*[<\"](?:curand|cooperative_groups|cuda/|cub/|thrust/)")
_STAND_INS = {"complex.h": {"pycuda-complex.hpp", "pycuda-helpers.hpp", "cuComplex.h"}, "cu_complex.h": {"cuComplex.h"}}
_ATTRIBUTE = r"(?:__launch_bounds__|__align__|__attribute__|__maxnreg__|alignas)\s*\((?:[^()]|\([^()]*\))*\)"
_KERNEL = re.compile(rf"\b__global__\b(?:{_ATTRIBUTE}|[\w\s])*?\b(?!__\w+__\b)(\w+)\s*\(")
_BRACE = re.compile(r"(?:\bnamespace\s+([\w:]+)\s*)?\{|\}")
_VARIABLE = re.compile(rf"\b__device__\b(?=(?:{_ATTRIBUTE}|[\w\s*:,<>])*[;=\[{{])(?![^;=\[{{]*\boperator\b)")
_DYNAMIC_SHARED = re.compile(r"\b(?:extern\s+__shared__|__shared__\s+extern)\b([^;\[]*?)(\w+)\s*\[\s*\]")
_COOPERATES = re.compile(r"__shared__|__sync|_sync\b|__activemask|atomic|volatile|#\s*include")
# The options of nvcc that mean nothing to NVRTC. Those of the first kind take a value.
_DROPPED_WITH_VALUE = re.compile(
    r"--?(?:std|arch|gpu-architecture|code|gpu-code|gencode|generate-code|ccbin|compiler-bindir|Xcompiler"
    r"|compiler-options|Xcudafe|Xlinker)"
)
_DROPPED = re.compile(r"-O\d|-m64|-g|--?keep|--?expt-[\w-]+|--?allow-unsupported-compiler|-Wno-deprecated-[\w-]+")
_ADVICE = {
    r"\b(?:texture|surface)\s*<": TEXTURES,
    "<<<": "a kernel cannot launch another; launch each from the host",
    r"#\s*include\s*<curand": "cuRAND's header needs a GPU and CUDA's toolkit; `cudapy.curandom` fills arrays anywhere",
    r"#\s*include\s*<(?:thrust|cub)/": "NumPy's functions, such as `np.sort` and `np.cumsum`, work on device arrays",
}
_ERROR = re.compile(rf"{re.escape(FILENAME)}(?:\((\d+)\)|:(\d+):\d+): [a-z ]*error[^:\n]*: (.*)")

# What the supplied headers would define.
_INTEGERS = {"int8_t": "char", "int16_t": "short", "int32_t": "int", "int64_t": "long", "intptr_t": "long"}
_TYPES = {
    **{name: f"signed {kind}" for name, kind in _INTEGERS.items()},
    **{f"u{name}": f"unsigned {kind}" for name, kind in _INTEGERS.items()},
    "uint": "unsigned",
}
_CONSTANTS = {
    "M_PI": "3.14159265358979323846",
    "M_E": "2.7182818284590452354",
    "M_SQRT2": "1.41421356237309504880",
    "INFINITY": "__int_as_float(0x7f800000)",
    "NAN": "__int_as_float(0x7fffffff)",
    "INT_MAX": "2147483647",
    "INT_MIN": "(-2147483647 - 1)",
    "UINT_MAX": "4294967295U",
    "FLT_MAX": "3.402823466e38F",
    "FLT_MIN": "1.175494351e-38F",
    "FLT_EPSILON": "1.192092896e-7F",
    "DBL_MAX": "1.7976931348623157e308",
    "DBL_MIN": "2.2250738585072014e-308",
    "DBL_EPSILON": "2.2204460492503131e-16",
}


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Prepared(NamedTuple):
    text: str
    kernels: list[str]  # Some may be switched off by the preprocessor.
    cooperative: bool
    has_includes: bool  # Besides those that we supply.


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])


def _namespace_at(code: str, position: int) -> str:
    open_braces: list[str | None] = []
    for brace in _BRACE.finditer(code, 0, position):
        if brace[0] == "}":
            del open_braces[-1:]
        else:
            open_braces.append(brace[1])
    return "".join(f"::{name}" for name in open_braces if name)


def _export_kernels(source: str, code: str, qualified_names: dict[str, str]) -> Iterator[Edit]:
    """Makes each kernel `extern "C"`, and marks it with a macro that is defined only if the kernel is compiled."""
    for kernel in _KERNEL.finditer(code):
        statement = max(code.rfind(end, 0, kernel.start()) for end in ";{}") + 1
        if re.search(r"\btemplate\b", code[statement : kernel.start()]):
            continue
        specifiers = re.search(r"(?:\b(?:extern|static|inline|void)\s+)*\Z", code[statement : kernel.start()])
        start = statement + (specifiers.start() if specifiers else 0)
        qualified_names[kernel[1]] = f"{_namespace_at(code, start)}::{kernel[1]}"
        line = source.count("\n", 0, start) + 1
        yield Edit(start, start, f'\n#define CUDAPY_HAS_{kernel[1]}\n#line {line}\nextern "C" ')
        for word in re.compile(r"\bstatic\b").finditer(code, start, kernel.end()):
            yield Edit(word.start(), word.end(), "")


def _adapt_to_cpu(code: str) -> Iterator[Edit]:
    for variable in _VARIABLE.finditer(code):
        yield Edit(variable.start(), variable.end(), "CPY_SYMBOL")
    for shared in _DYNAMIC_SHARED.finditer(code):
        pointer = " ".join(re.sub(_ATTRIBUTE, "", shared[1]).split()) + "*"
        text = f"static thread_local {pointer}& {shared[2]} = ({pointer}&)cpy::cpu::dynamic_shared"
        yield Edit(shared.start(), shared.end(), text + "\n" * shared[0].count("\n"))


def _restore_lines(code: str) -> Iterator[Edit]:
    """A `#line` of ours in a skipped branch is not obeyed, though the lines that came with it are counted."""
    for directive in _DIRECTIVE.finditer(code):
        if re.match(r"\s*#\s*(?:else|elif|endif)", directive[0]):
            line = code.count("\n", 0, directive.end()) + 2
            yield Edit(directive.end(), directive.end(), f"\n#line {line}")


def _header(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


def _supplied_names(code: str, source: str) -> Iterator[str]:
    """Those that the code does not declare itself."""
    declared = {
        first or second for first, second in re.findall(r"\btypedef\b[\w\s]*\b(\w+)\s*;|\b(\w+)\s*=(?!=)", code)
    }
    long = "long long" if _LIBRARY_HEADER.search(source) else "long"
    for name, kind in _TYPES.items():
        if name not in declared:
            yield f"using {name} = {kind.replace('long', long)};"
    for name, value in _CONSTANTS.items():
        if name not in declared:
            yield f"#ifndef {name}\n#define {name} {value}\n#endif"


def prepare(source: str, *, on_cpu: bool) -> Prepared:
    included = set(_SUPPLIED_HEADER.findall(source))
    source = _SUPPLIED_HEADER.sub("", source)
    with_directives = _NOT_CODE.sub(_blank, source)
    code = _DIRECTIVE.sub(_blank, with_directives)
    kernels: dict[str, str] = {}
    edits = [*_export_kernels(source, code, kernels), *_restore_lines(with_directives)]
    for edit in sorted(edits + list(_adapt_to_cpu(code) if on_cpu else ()), reverse=True):
        source = source[: edit.start] + edit.text + source[edit.end :]

    parts = [_header("both_devices.h"), _header("cpu_device.h") if on_cpu else "", *_supplied_names(code, source)]
    parts += [_header(name) for name, headers in _STAND_INS.items() if headers & included]
    parts += [f'#line 1 "{FILENAME}"\n{source}\n']
    for name, qualified in kernels.items():
        variable = f"cudapy_raw::Parameters<decltype({qualified})> {PARAMETERS_PREFIX}{name};"
        parts += [f"#ifdef CUDAPY_HAS_{name}", f"{'CPY_SYMBOL' if on_cpu else '__device__'} {variable}"]
        if on_cpu:
            parts.append(f"namespace cudapy_raw {{ using {qualified}; CPY_ENTRY({name}) }}")
        parts.append("#endif")
    has_includes = bool(re.search(r"#\s*include", with_directives))
    return Prepared("\n".join(parts), list(kernels), bool(_COOPERATES.search(with_directives)), has_includes)


def compiler_flags(options: Sequence[str], *, on_cpu: bool) -> tuple[str, ...]:
    """From nvcc's options. On the CPU device only macros and folders of headers mean anything."""
    flags = []
    words = iter(options)
    for word in words:
        if word in ("-D", "-U", "-I"):
            word += next(words, "")
        elif word in ("-Xptxas", "--ptxas-options", "-maxrregcount", "--maxrregcount", "-fmad", "--fmad"):
            word += "=" + next(words, "")
        elif _DROPPED_WITH_VALUE.fullmatch(word):
            next(words, "")
        if word.startswith("-I"):
            flags.append("-I" + os.path.abspath(word[2:]))
        elif word.startswith(("-D", "-U")):
            flags.append(word)
        elif (
            not on_cpu and not _DROPPED.fullmatch(word) and not _DROPPED_WITH_VALUE.fullmatch(re.split("[= ]", word)[0])
        ):
            flags.append(re.sub(r"^-Xptxas[= ]", "--ptxas-options=", re.sub(r"^-fmad=", "--fmad=", word)))
    if not on_cpu and not any(flag.startswith("--fmad=") for flag in flags):
        flags.append("--fmad=true")
    return tuple(flags)


def toolkit_flags(nvrtc_path: str) -> tuple[str, ...]:
    """For the headers of CUDA's toolkit or NVIDIA's wheels, such as cuda_fp16.h, those beside NVRTC first."""
    beside = os.path.dirname(os.path.dirname(os.path.realpath(nvrtc_path)))
    wheels = (os.path.join(os.path.dirname(beside), wheel) for wheel in ("cuda_runtime", "cuda_cccl", "curand"))
    homes = (beside, *wheels, *map(os.environ.get, ("CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH")), "/usr/local/cuda")
    folders = (os.path.join(home, folder) for home in homes if home for folder in ("include", "include/cccl"))
    return tuple(f"-I{folder}" for folder in dict.fromkeys(map(os.path.realpath, folders)) if os.path.isdir(folder))


def included_texts(source: str, folders: Sequence[str], seen: set[str]) -> Iterator[bytes]:
    """The headers that the source may include, also by way of a macro, which must be part of its key in the cache."""
    for name in re.findall(r'#\s*(?:include|define\s+\w+)\s*[<"]([^>"\n]+)', source):
        for path in (os.path.realpath(os.path.join(folder, name)) for folder in folders):
            if path not in seen and os.path.isfile(path):
                seen.add(path)
                with open(path, "rb") as file:
                    content = file.read()
                yield content
                yield from included_texts(content.decode(errors="replace"), [os.path.dirname(path), *folders], seen)


def compile_error(source: str, log: str) -> CompileError:
    errors = [(int(found[1] or found[2]), found[3]) for found in _ERROR.finditer(log)]
    helps = [f"  = help: {advice}" for pattern, advice in _ADVICE.items() if re.search(pattern, source)]
    if not errors:
        return CompileError("\n".join([f"the CUDA C does not compile. {log}", *helps]), FILENAME)
    lines = source.split("\n")
    shown = []
    for number, message in errors[:5]:
        number = min(number, len(lines))
        shown.append(f"{FILENAME}:{number}: error: {message}\n{number:5} | {lines[number - 1]}")
    return CompileError("\n".join(shown + helps), FILENAME, min(errors[0][0], len(lines)))
