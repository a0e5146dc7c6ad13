"""The messages and stubs of the gRPC API, written by generate.sh."""
