"""One tree, or a rule list, for Graphviz."""

from forestcli.explain.rules.text import rule_text
from forestcli.model.model import Model
from forestcli.model.rule_list import RuleList
from forestcli.model.task import Classification
from forestcli.view import palette
from forestcli.view.figures import rounded
from forestcli.view.page import Box, Diagram
from forestcli.view.screen import printable


def _label(lines: list[str]) -> str:
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def rule_diagram(model: Model, rules: RuleList, title: str) -> Diagram:
    """A chain of questions, each with its answer beside it."""
    boxes: list[Box] = []
    answers = zip(rules.rules, rules.predicted.tolist(), strict=True)
    for number, (rule, answer) in enumerate(answers):
        if rule:
            children = [len(boxes) + 1, len(boxes) + 2]
            boxes.append(
                Box([rule_text(model.schema, rule)], 0, None, "no" if number else "", children)
            )
        text, label = rounded(answer), None
        if isinstance(model.task, Classification):
            text, label = model.task.classes[answer], answer
        boxes.append(Box([text], 0.6, label, "yes" if rule else "no"))
    return Diagram(title, boxes)


def to_dot(diagram: Diagram) -> str:
    title = list(filter(None, [diagram.title, diagram.legend]))
    lines = [
        f"digraph model {{\n  label={_label(title)}; labelloc=t;",
        '  node [shape=box, style="rounded,filled"];',
    ]
    for number, box in enumerate(diagram.boxes):
        colour = palette.box_hex(box)
        lines.append(f'  n{number} [label={_label(box.lines)}, fillcolor="{colour}"];')
        lines += [
            f"  n{number} -> n{child} [label={_label([diagram.boxes[child].condition])}];"
            for child in box.children
        ]
    return "\n".join([*lines, "}\n"])
