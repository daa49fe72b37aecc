// What a client of Storm knows of the protocol. It has no word of the commits.
namespace py drpc

enum DRPCExceptionType { INTERNAL_ERROR, SERVER_SHUTDOWN, SERVER_TIMEOUT, FAILED_REQUEST }

exception DRPCExecutionException { 1: required string msg; 2: optional DRPCExceptionType type }
exception AuthorizationException { 1: required string msg }

service DistributedRPC {
  string execute(1: string functionName, 2: string funcArgs)
    throws (1: DRPCExecutionException e, 2: AuthorizationException aze)
}

// A caller of this has a method that our server lacks.
service Newer extends DistributedRPC {
  string explain(1: map<string, list<i64>> hints)
}
