"""Using the explorer as a person does in a tab, or as its script does over HTTP."""

import http.client
import json
import shlex
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit

ROWS = """html => [...new DOMParser().parseFromString(html, "text/html").querySelectorAll("tr")]
    .map(row => [...row.cells].map(cell => cell.textContent.trim()))"""


class Tab:
    def __init__(self, page):
        self.page, self.panel = page, page.locator(".panel:visible")
        self.result = self.panel.locator(".result")

    def settle(self):
        """Wait for the work to end, check that the page fits, and return its state."""
        self.page.wait_for_selector(".panel[aria-busy=false]:visible")
        boxes = self.page.locator("html, main:visible, .settings:visible")
        assert boxes.evaluate_all("boxes => boxes.every(box => box.scrollWidth <= box.clientWidth)")
        return self.panel.get_attribute("data-state")

    def field(self, name):
        return self.page.locator(f".field[data-name={json.dumps(name)}]:visible")

    def box(self, name):
        """The field's box or list, unfolded."""
        field = self.page.locator(f".page:visible .field[data-name={json.dumps(name)}]")
        field.evaluate("field => field.closest('details')?.setAttribute('open', '')")
        return field.locator("[type=text], select")

    def enter(self, entries):
        for name, text in entries.items():
            self.box(name).fill(text)
        return self.settle()

    def choose(self, name, label):
        self.box(name).select_option(label=label)
        return self.settle()

    def click(self, label):
        named = {"name": label, "exact": True}
        self.page.get_by_role("button", **named).or_(self.page.get_by_role("link", **named)).first.click()
        # A link takes effect a moment after its click.
        self.page.evaluate("new Promise(requestAnimationFrame)")
        return self.settle()

    def upload(self, name, *paths):
        with self.page.expect_file_chooser() as chooser:
            self.field(name).get_by_role("button").click()
        chooser.value.set_files(paths)
        return self.settle()

    def download(self, label):
        with self.page.expect_download() as download:
            self.click(label)
        return Path(download.value.path())

    def rows(self, html=None):
        return self.page.evaluate(ROWS, self.result.inner_html() if html is None else html)

    def code(self, kind):
        return self.panel.locator(f"pre.{kind}").text_content()


def run_recipe(cli, shell, python, *more):
    """The JSON that a view's command prints, once its Python has been seen to give the same."""
    *first, last = (shlex.split(line)[1:] for line in shell.splitlines())
    for words in first:
        assert cli(*words, "--force").exit_code == 0
    answer = cli(*last, "--json", *more)
    assert answer.exit_code == 0, answer.stderr
    exec(python, names := {"print": repr})
    assert json.loads(json.dumps(names["result"].to_json())) == json.loads(answer.stdout)
    return json.loads(answer.stdout)


def agrees_with_command(tab, cli):
    """Check the tab's tables against the report that its command writes, and return the command's JSON."""
    printed = run_recipe(cli, tab.code("shell"), tab.code("python"), "--out", "check", "--force")
    shown, written = tab.rows(), tab.rows(Path("check/report.html").read_text("utf-8"))
    assert len(shown) > 2
    assert [row for row in shown if row not in written] == []
    return printed


def connect(address):
    return closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=300))


def target(address, path, **query):
    return f"{path}?{urlsplit(address).query}&{urlencode(query)}"


def request(address, method, path, body=None, headers=None):
    with connect(address) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()


def upload(address, name, content, kind="table", batch="one"):
    return request(address, "POST", target(address, "/upload", kind=kind, batch=batch, name=name), content)


def ask(address, place, source, edits=None, action="run"):
    """Every event of an answer."""
    body = json.dumps({"source": source, "edits": edits or {}, "action": action})
    _, text = request(address, "POST", target(address, f"/answer/{place}"), body)
    return [json.loads(line) for line in text.splitlines()]
