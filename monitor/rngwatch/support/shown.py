"""How a result shows itself at a prompt and in a notebook."""

import html


class Shown:
    """A result whose `str()` is printable text, with a first line that sums it up."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    def _repr_html_(self) -> str:
        heading, newline, rest = html.escape(str(self)).partition("\n")
        return f'<pre style="white-space: pre-wrap"><b>{heading}</b>{newline}{rest}</pre>'
