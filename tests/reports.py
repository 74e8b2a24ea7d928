"""A report's sections, and the text in them."""

from mushstat.report.document import Bullets, Facts, Gallery, Paragraph, Table
from mushstat.report.findings import Findings
from mushstat.report.sections import compose


def sections(fit, test=None, labels=None, names=None, **options):
    """The report's blocks by heading, without the cost of drawing."""
    document = compose(Findings(fit._study.relabelled(labels), test, **options), None, names)
    return {section.title: section.blocks for section in document.sections if section.blocks}


def prose(blocks):
    texts = [b.text for b in blocks if isinstance(b, Paragraph)]
    texts += [item for b in blocks if isinstance(b, Bullets) for item in b.items]
    texts += [": ".join(pair) for b in blocks if isinstance(b, Facts) for pair in b.pairs]
    return " ".join(texts)


def rows(blocks):
    return [list(row.cells) for row in next(b for b in blocks if isinstance(b, Table)).rows]


def all_text(report):
    blocks = [block for own in report.values() for block in own]
    texts = [*report, prose(blocks)]
    for block in blocks:
        if isinstance(block, Table):
            texts += [block.caption, block.note, *block.header, *block.spanners]
            texts += [text for row in block.rows for text in (*row.cells, row.hint)]
        if isinstance(block, Gallery):
            texts += [f"{picture.caption} {picture.alt}" for picture in block.pictures]
    return " ".join(texts)
