"""A report's files: the page, and beside it a folder of tables and figures."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trompe.io.outputs.folder import OutputFolder
from trompe.io.outputs.stamped import STAMP, StampedFile, html_comment

# Releases up to 0.2 kept no record, but their pages end like this and link to all their files.
OLDER_END = re.compile(rb"<footer>Made by trompe 0\.[12]\.[^<]*</footer>\s</body>\s</html>\Z")
OLDER_LINK = re.compile(r'<a href="[^"/]+/([\w.-]+)">(?:CSV|LaTeX|PDF|SVG)</a>')


class ReportFiles:
    def __init__(self, page: Path) -> None:
        self.page = StampedFile(page, html_comment, _is_older)
        beside = page.with_name(f"{page.stem}_files")
        self.folder = OutputFolder(beside, "report", self._older_files)

    def check(self) -> None:
        """Raises InputError if there are files here that a new report may not replace."""
        self.page.check()
        # Browsers and Quarto use the folder's name too, so it may hold their files beside ours.
        self.folder.check(self.folder.names())

    @contextmanager
    def replacing(self) -> Iterator[tuple[Path, Callable[[bytes], None]]]:
        """Gives a folder to save tables and figures in, and a function that takes the page."""
        self.check()
        pages: list[bytes] = []
        with self.page.claimed() as write:
            with self.folder.replacing() as staging:
                yield staging, pages.append
            write(pages[-1])

    def _older_files(self) -> dict[str, str]:
        content = self.page.path.read_bytes() if self.page.path.is_file() else b""
        is_ours = _is_older(content) or STAMP.search(content)  # a copy may lack the hidden record
        names = OLDER_LINK.findall(content.decode(errors="replace")) if is_ours else []
        return self.folder.as_they_are(names)


def _is_older(page: bytes) -> bool:
    return bool(OLDER_END.search(page.replace(b"\r\n", b"\n")))
