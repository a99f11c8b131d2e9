"""`make results`"""

from benchmarks.pages import rendered_files
from edgeclf.support.safe_writes import write_file

for file, content in rendered_files().items():
    write_file(file, content.encode())
