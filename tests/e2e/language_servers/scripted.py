"""A language server that takes each line with BAD in it for an error. Its argument says how it misbehaves."""

import json
import os
import signal
import sys

conduct = sys.argv[1]
options = None


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def check(document, text):
    errors = []
    for number, line in enumerate(text.splitlines()):
        if "BAD" in line:
            place = {"line": number, "character": 0}
            errors.append({"range": {"start": place, "end": place}, "message": line})
    report = {"uri": document["uri"], "version": document["version"], "diagnostics": errors}
    send(method="textDocument/publishDiagnostics", params=report)


def can_write(path):
    try:
        open(path, "w").close()
        return True
    except OSError:
        return False


while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    params = message.get("params")
    match message.get("method"), conduct:
        case ("initialize", "never-starts") | ("textDocument/didChange", "hangs"):
            signal.pause()
        case "initialize", "chatters":
            print("Welcome to toy 1.0", flush=True)
        case "initialize", _:
            options = params["initializationOptions"]
            send(id=message["id"], result={"capabilities": {}})
        case "textDocument/didOpen", _:
            check(params["textDocument"], params["textDocument"]["text"])
        case "textDocument/didChange", "crashes":
            sys.exit("out of cheese")
        case "textDocument/didChange", _:
            if conduct == "slow":
                open("../gate").read()
            check(params["textDocument"], params["contentChanges"][0]["text"])
        case "textDocument/hover", "writes":
            send(id=message["id"], result={"contents": f"inside {can_write('built')}, outside {can_write('../out')}"})
        case "textDocument/hover", _:
            send(id=message["id"], result={"contents": f"options {options}, mood {os.environ.get('MOOD')}"})
        case _ if "id" in message:
            send(id=message["id"], error={"code": -32601, "message": "unknown method"})
