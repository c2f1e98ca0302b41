"""`qml tag`: check a Q-matrix against its items' wording, and tag new items."""

import sys
from pathlib import Path
from typing import Annotated

from qml.cli import options
from qml.cli.options import option


def run(
    q_matrix: options.QMatrixFile,
    texts: Annotated[
        Path | None, option("FILE", "Items and their texts, if Q has no column headed text.")
    ] = None,
    new: Annotated[Path | None, option("FILE", "Further items and their texts, to tag.")] = None,
    skills: Annotated[Path | None, option("FILE", "Attributes and their descriptions.")] = None,
    encoder: options.Encoder = None,
    out: Annotated[
        Path | None, option("FILE", "The revised Q-matrix; standard output by default.")
    ] = None,
    write_review: Annotated[
        Path | None, option("FILE", "Write every suggestion, with the most similar items.")
    ] = None,
    probabilities: Annotated[
        Path | None, option("FILE", "Write each entry's probability of being 1.")
    ] = None,
    q_sheet: Annotated[str | None, option("NAME", "The worksheet with the Q-matrix.")] = None,
    encoding: Annotated[str | None, option("NAME", "Encoding of text files, such as big5.")] = None,
) -> None:
    """Check tags against the items' wording, and tag items that have none. Needs no responses."""
    from qml.analysis.files import put_table
    from qml.wording.files import read_bank

    inputs = options.Reading().inputs(q_matrix, texts, new, skills)
    inputs.check_outputs([out, write_review, probabilities])
    q, wording, descriptions = read_bank(q_matrix, texts, new, skills, q_sheet, encoding)

    from qml.wording.suggestions import to_text
    from qml.wording.tagger import ItemTagger

    tagger = ItemTagger(q, encoder, descriptions).fit(wording)
    put_table(tagger.q_matrix_, out)
    print(to_text(tagger.summary(), tagger.suggestions_), file=sys.stderr)
    if probabilities:
        put_table(tagger.probabilities_, probabilities)
    if write_review:
        put_table(tagger.suggestions_.set_index("item"), write_review, replace_unknown=False)
