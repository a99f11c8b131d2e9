"""A service that classifies texts for the other programs on a device.

Each line written to its Unix socket gets one JSON line back:

    echo "A fine film." | nc -NU /run/edgeclf/socket
"""

import argparse
import json
import socketserver
from dataclasses import asdict
from pathlib import Path

from edgeclf import Classifier, EdgeclfError

MAX_LINE_BYTES = 1_000_000


class Connection(socketserver.StreamRequestHandler):
    server: "Server"

    def handle(self) -> None:
        while line := self.rfile.readline(MAX_LINE_BYTES + 1):
            if len(line) > MAX_LINE_BYTES:
                self.answer({"error": f"A line may have at most {MAX_LINE_BYTES:,} bytes."})
                return
            try:
                self.answer(asdict(self.server.classifier.predict(line.decode().rstrip("\r\n"))))
            except (UnicodeError, EdgeclfError) as error:
                self.answer({"error": str(error)})

    def answer(self, record: dict[str, object]) -> None:
        self.wfile.write(json.dumps(record).encode() + b"\n")


class Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    classifier: Classifier  # all connections share it


def main() -> None:
    parser = argparse.ArgumentParser(description="Classify each line that arrives on a Unix socket.")
    parser.add_argument("bundle", type=Path)
    parser.add_argument("socket", type=Path)
    arguments = parser.parse_args()
    try:
        classifier = Classifier.load(arguments.bundle)
    except EdgeclfError as error:
        parser.exit(error.exit_status, f"{error}\n")
    if arguments.socket.is_socket():  # left over from an earlier run
        arguments.socket.unlink()
    with Server(str(arguments.socket), Connection) as server:
        server.classifier = classifier
        print(f"Listening on {arguments.socket}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
