"""Reads an HTML page as a browser would."""

from html.parser import HTMLParser

HOSTILE = '<script>alert("$\\frac$")</script> & 猫\x07'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text
