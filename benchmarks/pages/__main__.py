"""Rewrites the results pages and the README's headline figures. `make results` runs this."""

from benchmarks.pages import rendered_files
from edgeclf.support.safe_writes import write_file

for file, content in rendered_files().items():
    write_file(file, content.encode())
