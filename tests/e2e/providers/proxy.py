# A company's proxy: it wants a login, opens TLS under a CA of its own, and passes all on to the port that is given.
import asyncio, ssl, subprocess, sys

def make(*options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subprocess.run(["openssl", "req", "-x509", *key, *options], check=True, capture_output=True)

make("-subj", "/CN=Corp", "-keyout", "ca.key", "-out", "ca.pem")
make("-subj", "/CN=models", "-keyout", "site.key", "-out", "site.pem", "-CA", "ca.pem", "-CAkey", "ca.key",
     "-addext", "subjectAltName=DNS:models.corp.test", "-addext", "basicConstraints=CA:false")
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("site.pem", "site.key")

async def copy(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()

async def serve(reader, writer):
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    assert head.startswith(b"connect models.corp.test:443 ") and b"proxy-authorization: basic" in head
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    await writer.start_tls(context)
    their_reader, their_writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
    await asyncio.gather(copy(reader, their_writer), copy(their_reader, writer))

async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()

asyncio.run(main())
