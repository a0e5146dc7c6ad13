#include "server/rpc/service.h"

#include <google/protobuf/util/time_util.h>
#include <grpcpp/impl/rpc_service_method.h>
// Declares CallbackBidiHandler, whose own header moves between versions of gRPC.
#include <grpcpp/generic/async_generic_service.h>

#include <string>
#include <utility>

#include "core/base/errors.h"
#include "core/pipeline/messages.h"
#include "server/rpc/reactor.h"
#include "server/rpc/stream_call.h"

namespace halfpixel::rpc {
namespace {

StatusOr<grpc::ByteBuffer> Explain(pipeline::Runner& runner, const Slices& message) {
  v1::ExplainRequest request;
  HP_ASSIGN_OR_RETURN(const Slices data,
                      ParseExcept(v1::ExplainRequest::kDataFieldNumber, message, request,
                                  MaxItemBytes(runner.limits().max_boxes)));
  HP_ASSIGN_OR_RETURN(const v1::ExplainResponse response,
                      runner.Explain(request.item(), Flatten(data)));
  return MessageBuilder(response).Build();
}

StatusOr<grpc::ByteBuffer> ImportRecipe(pipeline::Runner& /*runner*/, const Slices& message) {
  v1::ImportRecipeRequest request;
  HP_ASSIGN_OR_RETURN(const Slices data, ParseExcept(v1::ImportRecipeRequest::kDocumentFieldNumber,
                                                     message, request, kMaxParsedBytes));
  HP_ASSIGN_OR_RETURN(const v1::ImportRecipeResponse response,
                      pipeline::ImportRecipe(Flatten(data), request));
  return MessageBuilder(response).Build();
}

v1::GetServerInfoResponse DescribeServer(ServerState& server) {
  const auto duration = [](std::chrono::milliseconds time) {
    return google::protobuf::util::TimeUtil::MillisecondsToDuration(time.count());
  };
  v1::GetServerInfoResponse info = pipeline::Describe(server.resources.runner);
  v1::Limits& limits = *info.mutable_limits();
  limits.set_max_message_bytes(server.options.max_message_bytes);
  *limits.mutable_stream_idle_timeout() = duration(server.options.stream_idle_timeout);
  *limits.mutable_stream_age() = duration(server.options.stream_age);
  return info;
}

}  // namespace

ResizerService::ResizerService(ServerState& server, const security::Keyring& keyring)
    : RawService(server, keyring) {
  Add(kResizeMethod, [](ServerState& server, auto& /*context*/) { return NewResizeCall(server); });
  Add(kResizeStreamMethod,
      [](ServerState& server, auto& /*context*/) { return NewResizeStreamCall(server); });
  Add(kExplainMethod, AnsweredBy(Explain));
  Add(kImportRecipeMethod, AnsweredBy(ImportRecipe));
  const v1::GetServerInfoResponse info = DescribeServer(server);
  Add(kGetServerInfoMethod, Constant(info, info));
}

RawService::CallFactory RawService::AnsweredBy(Query query) {
  return [query](ServerState& server, grpc::CallbackServerContext& /*context*/) {
    return NewQueryCall(server, query);
  };
}

RawService::CallFactory RawService::Constant(const google::protobuf::MessageLite& reply,
                                             const google::protobuf::MessageLite& last_reply) {
  return [reply = MessageBuilder(reply).Build(), last_reply = MessageBuilder(last_reply).Build()](
             ServerState& server, grpc::CallbackServerContext& /*context*/) {
    return NewConstantCall(server, reply, last_reply);
  };
}

// Registers the method the way that gRPC's generated code does.
void RawService::Add(std::string method, CallFactory factory, Access access) {
  using Handler = grpc::internal::CallbackBidiHandler<grpc::ByteBuffer, grpc::ByteBuffer>;
  const int index = static_cast<int>(methods_.size());
  const char* const name = methods_.insert(std::move(method)).first->c_str();  // gRPC keeps it.
  AddMethod(new grpc::internal::RpcServiceMethod(name, grpc::internal::RpcMethod::BIDI_STREAMING,
                                                 nullptr));
  auto begin = [this, access,
                factory = std::move(factory)](grpc::CallbackServerContext* context) -> Reactor* {
    const Status refusal = access == Access::kOpen ? Status() : Authenticate(*context);
    if (!refusal.ok()) {
      server_.resources.report({.caller = Identify(*context), .status = refusal, .is_item = false});
      return RefuseUnread(refusal, *context);
    }
    return BeginCall(factory(server_, *context), *context);
  };
  MarkMethodRawCallback(index, new Handler(std::move(begin)));
}

Status RawService::Authenticate(grpc::CallbackServerContext& context) const {
  if (!keyring_.requires_token()) return {};
  const auto [header, end] = context.client_metadata().equal_range("authorization");
  const bool is_missing = header == end;
  if (!is_missing && keyring_.Accepts({header->second.data(), header->second.size()})) return {};
  return {StatusCode::kUnauthenticated, "UNAUTHENTICATED",
          is_missing ? "authorization: this server needs a bearer token"
                     : "authorization: not a bearer token of this server"};
}

}  // namespace halfpixel::rpc
