"""The other side of the interop tests, on code that Thrift's compiler has generated.

peer.py call PORT [ROOTS]  makes the calls on its input, and prints what came of each
peer.py serve              prints a port, and serves on it until its input ends
"""
import json
import ssl
import sys
import threading

from thrift.Thrift import TApplicationException
from thrift.protocol import TBinaryProtocol
from thrift.server import TServer
from thrift.transport import TSocket, TSSLSocket, TTransport

from drpc import DistributedRPC, Newer
from drpc.ttypes import AuthorizationException, DRPCExceptionType, DRPCExecutionException


def call(port, roots=None):
    if roots:
        # The context checks the address against the certificate.
        context = ssl.create_default_context(cafile=roots)
        socket = TSSLSocket.TSSLSocket("127.0.0.1", int(port), ssl_context=context, validate_callback=lambda *_: None)
    else:
        socket = TSocket.TSocket("127.0.0.1", int(port))
    transport = TTransport.TFramedTransport(socket)
    client = Newer.Client(TBinaryProtocol.TBinaryProtocol(transport, strictRead=True))
    transport.open()

    def outcome(function, args):
        try:
            return client.explain({args: [1, 2]}) if function == "explain" else client.execute(function, args)
        except DRPCExecutionException as e:
            return f"{DRPCExceptionType._VALUES_TO_NAMES[e.type]}: {e.msg}"
        except AuthorizationException as e:
            return f"UNAUTHORIZED: {e.msg}"
        except TApplicationException as e:
            return f"application exception {e.type}"

    json.dump([outcome(*each) for each in json.load(sys.stdin)], sys.stdout)


class Handler:
    def execute(self, function, args):
        if function == "echo":
            return args
        if function == "UNAUTHORIZED":
            raise AuthorizationException(args)
        raise DRPCExecutionException(args, DRPCExceptionType._NAMES_TO_VALUES[function])


def serve():
    listener = TSocket.TServerSocket("127.0.0.1", 0)
    listener.listen()
    listener.listen = lambda: None  # The server would listen again, on another port.
    server = TServer.TThreadedServer(
        DistributedRPC.Processor(Handler()), listener,
        TTransport.TFramedTransportFactory(), TBinaryProtocol.TBinaryProtocolFactory(strictRead=True), daemon=True)
    threading.Thread(target=server.serve, daemon=True).start()
    print(listener.handle.getsockname()[1], flush=True)
    sys.stdin.read()


{"call": call, "serve": serve}[sys.argv[1]](*sys.argv[2:])
