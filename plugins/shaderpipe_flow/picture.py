"""Control flow as Graphviz source: constructs are nested boxes, and blocks that passes added are marked."""

# mypyc: interpreted

from shaderpipe.analysis.constructs import CASE, CONTINUE, LOOP, Construct, Constructs
from shaderpipe.ir import Block, Function, Module, Op
from shaderpipe_flow.wiring import FLAG_NAME

_ADDED = 'style="filled,dashed" fillcolor="#ffe0a3"'
_BOX_COLOURS = {LOOP: "#2f6fb3"}


class Picture:
    """Panels side by side. Blocks with no name are given one, which they keep in later panels."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._panels = self._boxes = self._named = 0

    def add_panel(self, title: str, module: Module) -> None:
        self._panels += 1
        self._open_box(title, 'color="#ffffff" fontsize=16')
        for number, function in enumerate(module.functions):
            if function.blocks:
                self._open_box(function.name or f"function {number}", 'color="#cccccc" fontsize=12')
                self._add_function(function, f"p{self._panels}f{number}b")
                self._lines.append("}")
        self._lines.append("}")

    def dot(self) -> str:
        header = [
            "digraph shaderpipe {",
            'graph [fontname="Helvetica" labeljust=l ranksep=0.3 nodesep=0.3]',
            'node [fontname="Helvetica" fontsize=11 shape=box style=filled fillcolor="#f2f2f2" height=0.3]',
            'edge [fontname="Helvetica" fontsize=9 arrowsize=0.7]',
        ]
        return "\n".join([*header, *self._lines, "}", ""])

    def _open_box(self, label: str, style: str) -> None:
        self._boxes += 1
        self._lines.append(f"subgraph cluster{self._boxes} {{ label={_quote(label)} {style}")

    def _add_function(self, function: Function, prefix: str) -> None:
        constructs = Constructs(function)
        contents: dict[Construct | None, list[Block | Construct]] = {None: []}
        for block in function.blocks:
            box = _box(constructs.around.get(block)) if not constructs.problem else None
            if block in constructs.opened and not constructs.problem:
                contents[box].append(constructs.opened[block])
                box = constructs.opened[block]
                contents[box] = []
            contents[box].append(block)
        pending: list[Block | Construct | None] = list(reversed(contents[None]))
        while pending:
            item = pending.pop()
            if item is None:
                self._lines.append("}")
            elif isinstance(item, Construct):
                once = item.header.terminator.op == Op.Switch and not item.header.cases()
                colour = _BOX_COLOURS.get(item.kind, "#5a9a5a")
                self._open_box("once" if once else item.kind, f'style=rounded color="{colour}" fontsize=10')
                pending += [None, *reversed(contents[item])]
            else:
                self._lines.append(f"{prefix}{item.index} [label={_quote(self._label(item))} {_ADDED * item.added}]")
        for block in function.blocks:
            for target in block.successors():
                back = ' style=dashed color="#2f6fb3" constraint=false' if self._is_back_edge(block, target) else ""
                label = _quote(_edge_label(block, target))
                self._lines.append(f"{prefix}{block.index} -> {prefix}{target.index} [label={label}{back}]")

    def _is_back_edge(self, block: Block, target: Block) -> bool:
        return target.index <= block.index and target.merge is not None and target.merge.op == Op.LoopMerge

    def _label(self, block: Block) -> str:
        if not block.added and not block.name:
            block.name = f"b{self._named}"
            self._named += 1
        parts = [block.name] if block.name else []
        branch = block.terminator
        if branch.op == Op.BranchConditional:
            condition = branch.ref(0)
            if FLAG_NAME in (condition.name, condition.ref(0).name if condition.op == Op.Load else ""):
                parts.append("flag?")
        elif branch.op in (Op.Return, Op.ReturnValue):
            parts.append("return")
        return "\n".join(parts)


def _box(construct: Construct | None) -> Construct | None:
    """Cases and continue constructs are drawn as part of their switch or loop."""
    return construct.parent if construct is not None and construct.kind in (CASE, CONTINUE) else construct


def _edge_label(block: Block, target: Block) -> str:
    if block.terminator.op == Op.BranchConditional:
        return " T" if block.terminator.label(1) is target else " F"
    if block.terminator.op == Op.Switch and block.cases():
        values = [str(value) for value, case in block.cases() if case is target]
        return " " + ",".join(values + ["default"] * (block.terminator.label(1) is target))[:40]
    return ""


def _quote(text: str) -> str:
    """A name from a shader stays text: no escape, entity or control character keeps its meaning."""
    plain = "".join(character if character.isprintable() or character == "\n" else "?" for character in text[:200])
    return '"' + plain.replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
