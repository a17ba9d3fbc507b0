"""Opens a page in headless Chromium."""
import os
import shutil
import subprocess
import tempfile
from html.parser import HTMLParser

from .tools import require


class Page(HTMLParser):
    """The page as it stands once its script has run."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.sections, self._section, self._tag = [], {}, None, None
        require(shutil.which("chromium"), "Chromium")
        with tempfile.TemporaryDirectory() as profile:
            # Chromium's own background requests must go nowhere either.
            isolated = ["unshare", "--net", "chromium", "--no-sandbox"] if os.geteuid() == 0 else ["chromium"]
            done = subprocess.run(
                [*isolated, "--headless", "--disable-gpu", "--disable-background-networking", "--enable-logging=stderr",
                 "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}", "--dump-dom", path.as_uri()],
                stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120, check=True)
        # Script errors come here, and so does any load that the page's policy has refused.
        self.console = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
        self.feed(done.stdout)

    def handle_starttag(self, tag, attributes):
        self._tag, attributes = tag, dict(attributes)
        self.elements.append((tag, attributes))
        if tag in ("section", "header"):
            self._section = None if "hidden" in attributes else attributes.get("id", "words")

    def handle_data(self, data):
        if self._section and self._tag not in ("script", "style"):
            self.sections[self._section] = self.sections.get(self._section, "") + data


def open_report(path):
    """The text of each visible section: by its id for the pictures, and "words" for the rest."""
    page = Page(path)
    assert page.console == []
    tags = [tag for tag, _ in page.elements]
    assert tags.count("script") == 2 and not {"img", "a", "link", "iframe", "object", "form"} & set(tags)
    assert not [name for _, attributes in page.elements for name in attributes
                if name in ("src", "href") or name.startswith("on")]
    return page.sections
