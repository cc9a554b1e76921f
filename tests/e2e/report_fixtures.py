"""What the tests of reports share."""

import csv
import io
import unicodedata


def rows_of(jobwatt, *arguments):
    text = jobwatt("report", "--format", "csv", *arguments).stdout
    rows = list(csv.DictReader(io.StringIO(text), strict=True))
    assert rows and all(None not in row and None not in row.values() for row in rows)
    return rows


def assert_plain(text):
    assert "jobwatt report" in text
    for line in text.split("\n"):
        assert sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line) <= 80, line
        assert all(unicodedata.category(c) != "Cc" for c in line), line


def text_of(jobwatt, *arguments):
    text = jobwatt("report", *arguments).stdout
    assert_plain(text)
    return text


def row(text, label):
    """The first table row with that label, with single spaces."""
    return " ".join(next(line for line in text.split("\n") if line.startswith(label + " ")).split())
