"""A MkDocs hook: puts signatures and docstrings in the place of each list of names on the API's page."""

import inspect
import re

import cudapy as cp

PAGE = "reference/api.md"
NAMES = re.compile(r"^<!-- names -->\n\n((?:.+\n)+)", re.MULTILINE)
MODULE = re.compile(r"^<!-- rest of ([\w.]+) -->$", re.MULTILINE)
CALL_IN_PLAIN_TEXT = re.compile(r"^(\w+[(\[].*\(\*args\)) ", re.MULTILINE)


class Shown(str):
    """A default value, as a signature should show it."""

    __repr__ = str.__str__


def parameters_of(value):
    """Without annotations, which are mostly private aliases. Nothing for what a user does not call."""
    try:
        signature = inspect.signature(value)
    except (TypeError, ValueError):
        return ""
    plain = []
    for each in signature.parameters.values():
        default = each.default
        if default is not each.empty and repr(default).startswith("<"):
            default = Shown(getattr(default, "__name__", "..."))
        if each.name != "self":
            plain.append(each.replace(annotation=each.empty, default=default))
    return str(inspect.Signature(plain))


def description(value):
    """A docstring as Markdown. A line that starts with `name: ` describes a parameter."""
    text = CALL_IN_PLAIN_TEXT.sub(r"`\1` ", inspect.getdoc(value))
    return re.sub(r"^(\w+(?: \(or \w+\))?): ", r"- **\1**: ", text, flags=re.MULTILINE)


def table(members):
    rows = []
    for name, value in members.items():
        parameters = parameters_of(value) if inspect.isroutine(value) else ""
        rows.append(f"| `{name}{parameters}` | {' '.join(inspect.getdoc(value).split())} |")
    return "\n".join(["| Name | Meaning |", "|---|---|", *rows]) if rows else ""


def documented_members(owner):
    """A constant has only the docstring of its type, and a member that only explains its own absence has none."""
    members = {name: getattr(owner, name) for name in dir(owner) if not name.startswith("_")}
    return {
        name: value
        for name, value in members.items()
        if inspect.getdoc(value) and not isinstance(value, int | float | str)
    }


def entry(names, value):
    parts = [f"### {names[0]}" + (" and others" if len(names) > 1 else "")]
    plain_class = inspect.isclass(value) and not issubclass(value, BaseException | tuple)
    if len(names) > 1:
        parts.append(" ".join(f"`{name}`" for name in names))
    elif inspect.isroutine(value) or (inspect.isclass(value) and value not in (cp.Kernel, cp.Array)):
        parts.append(f"```{{.python .signature}}\ncp.{names[0]}{parameters_of(value)}\n```")
    parts.append(description(value))
    if plain_class:
        parts.append(table(documented_members(value)))
    return "\n\n".join(parts)


def entries(match):
    """Names with one docstring, such as the types of numbers, share an entry."""
    groups = {}
    for name in re.findall(r"`(\w+)`", match[1]):
        groups.setdefault(inspect.getdoc(getattr(cp, name)), []).append(name)
    return "\n\n".join(entry(names, getattr(cp, names[0])) for names in groups.values()) + "\n"


def rest_of(match):
    module = cp if match[1] == "cp" else getattr(cp, match[1].removeprefix("cp."))
    listed = set(cp.__all__) if module is cp else set()
    return table(
        {
            name: value
            for name, value in documented_members(module).items()
            if name not in listed
            and not inspect.ismodule(value)
            and getattr(value, "__module__", "").startswith("cudapy")
        }
    )


def on_page_markdown(markdown, page, **_):
    return MODULE.sub(rest_of, NAMES.sub(entries, markdown)) if page.file.src_uri == PAGE else markdown
