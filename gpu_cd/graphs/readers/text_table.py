"""A delimited text: its comments, separator and title, and whether it is a list or a matrix."""

import re

import numpy as np
import pyarrow.compute as pc

from gpu_cd.errors import InputError
from gpu_cd.graphs.readers.edge_table import edge_listing, names_nodes
from gpu_cd.graphs.readers.fields import NUMBER, Fields, Lines, is_number, mask
from gpu_cd.graphs.readers.listing import Hints, Listing, checked_size
from gpu_cd.graphs.readers.matrix_table import matrix_table

SAMPLE = 200  # lines that settle the separator
MOST_TITLES = 12


def _separator(sample: Lines) -> str:
    """The one that most lines have. Names may hold commas, and numbers decimal commas."""
    bare = Lines(pc.replace_substring_regex(sample.text, r'"[^"]*"', "q"), sample.numbers)

    def share(pattern: str) -> float:
        return float(bare.matching(pattern).mean())

    spaced = bare.matching(rf"^\s*\d+\s+{NUMBER}(\s|$)")
    if spaced.mean() > 0.5 and (spaced & bare.matching(r"^\s*\d+\t* ")).any():
        return " "
    shares = {separator: share(re.escape(separator)) for separator in "\t;,|"}
    enough = max(0.5, 0.8 * max(shares.values()))
    blanks = " " if share(r"\S\s+\S") >= 0.5 else max(shares, key=shares.__getitem__)
    return next((separator for separator in shares if shares[separator] >= enough), blanks)


def _comments(lines: Lines) -> np.ndarray:
    """Lines that begin with # or %, except where nodes are hashtags."""
    marked = np.logical_or.reduce([mask(pc.starts_with(lines.text, sign)) for sign in "#%"])
    doubtful = marked.copy()
    doubtful[marked] = lines[marked].matching(r"^[#%][^\s#%]+(\s+\S+){1,2}$|^[#%][^\s#%].*[\t,;|]")
    if doubtful.any() and lines.matching(r"[\s,;|][#%][^\s#%]").any():
        return marked & ~doubtful
    for row in np.flatnonzero(doubtful):
        words = re.split(r"[\s,;|]+", lines.text[row].as_py()[1:])
        if not names_nodes(words) and re.fullmatch(r"[\w./!?-]+", words[0]):
            raise InputError(
                f"{lines.quote(row)} may be a comment or an edge; put a space after its first "
                "character, or quotes around the name"
            )
    return marked


def _titles(fields: Fields) -> int:
    """How many lines stand above the header, or above the data if there is none."""
    rows = [
        [cell for cell in fields.row(k) if cell] for k in range(min(len(fields), 3 * MOST_TITLES))
    ]
    for index, row in enumerate(rows[:MOST_TITLES]):
        earlier = (above for above in rows[:index] if len(above) > 1)
        if names_nodes(row) and not any(
            set(above) & {cell for below in rows[index:] for cell in below[:2]} for above in earlier
        ):
            return index
    width = int(np.median([len(row) for row in rows[len(rows) // 2 :]]))
    later = {cell for row in rows[MOST_TITLES:] or rows[-1:] for cell in row[:2]}
    numeric = all(map(is_number, later))
    for index, row in enumerate(rows[:MOST_TITLES]):
        words = numeric and not all(map(is_number, row[:2]))
        below = rows[index + 1] if index + 1 < len(rows) else []
        if len(row) == width - 1 > 1 and all(
            line.startswith('"') for line in fields.lines.text[index : index + 2].to_pylist()
        ):
            return index  # R's header has no name for the row names
        unfit = len(row) != width and not later & set(row) and not all(map(is_number, row))
        if len(row) > 1 and not (words and below and not any(map(is_number, below))):
            if not unfit or (width > 3 and len(row) >= width - 1) or fields.widths[index] == width:
                return index
        elif len(row) == 1 and any(row[0] in other[:2] for other in rows[index + 1 :]):
            return index  # a node: the line is broken, and no title
    return 0


def _stated_nodes(comments: str) -> tuple[int, bool]:
    """The count in a KONECT or SNAP header, and whether the nodes are numbered from 1."""
    if konect := re.match(r"% *a?sym\b.*\n% *\d+ +(\d+) +\1 *$", comments, re.MULTILINE):
        return checked_size(int(konect[1])), True
    snap = re.search(r"\bNodes: *(\d+)", comments, re.IGNORECASE)
    return checked_size(int(snap[1]) if snap else 0), False


def table_listing(lines: Lines, hints: Hints) -> Listing:
    comments = _comments(lines)
    stated, from_one = _stated_nodes("\n".join(lines[comments][:50].text.to_pylist()))
    lines, notes = lines[~comments], []
    if not len(lines):
        raise InputError("it has no edges, only comments or empty rows")
    if lines[:SAMPLE].matching(r" \{('.*)?\}$").all():  # as NetworkX writes by default
        notes += ["ignored the attributes in braces"] * int(lines.matching(r"\{'").any())
        lines = lines.without(r" \{.*\}$")
    separator = _separator(lines[:SAMPLE])
    if separator == " " and lines.matching(r"\s# ").any():
        lines = lines.without(r"\s# .*")
    fields = Fields.split(lines, separator)
    titles = _titles(fields)
    notes += [f"skipped {lines.quote(row)}, above the table" for row in range(titles)]
    fields = fields.after(titles)

    listing = (None if hints.columns else matrix_table(fields)) or edge_listing(fields, hints)
    listing.notes[:0] = notes
    if (unseen := stated - len(listing.labels)) > 0:
        absent = {str(k) for k in range(1, stated + 1)} - set(listing.labels) if from_one else ()
        if len(absent) == unseen:
            listing.labels += sorted(absent, key=int)
        else:
            listing.notes.append(f"its header states {stated:,} nodes; --nodes adds the unlisted")
    return listing
