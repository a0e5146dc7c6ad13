#include "halfpixel/client.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <utility>

#include "client/cpp/item_stream.h"
#include "client/cpp/retry.h"
#include "core/base/errors.h"
#include "proto/transport/wire.h"

namespace halfpixel {
namespace {

Status CallOnce(const std::shared_ptr<grpc::Channel>& channel, const char* method,
                const grpc::ByteBuffer& request, google::protobuf::MessageLite& response) {
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  grpc::ByteBuffer reply;
  grpc::Status status;
  const auto call = grpc::GenericStub(channel).PrepareUnaryCall(&context, method, request, &queue);
  call->StartCall();
  call->Finish(&reply, &status, nullptr);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  HP_RETURN_IF_ERROR(client::FromGrpc(status, context));
  if (response.ParseFromString(rpc::Flatten(rpc::TakeSlices(reply)))) return {};
  return {StatusCode::kInternal, "TRANSPORT", "the server's answer cannot be parsed"};
}

template <typename Response>
StatusOr<Response> Call(const std::shared_ptr<grpc::Channel>& channel, const char* method,
                        const google::protobuf::MessageLite& request, client::Retries retries) {
  const grpc::ByteBuffer bytes = rpc::MessageBuilder(request).Build();
  Response response;
  while (true) {
    const Status status = CallOnce(channel, method, bytes, response);
    if (status.ok()) return response;
    if (!retries.ShouldRetry(status)) return status;
  }
}

}  // namespace

StatusOr<Client> Client::Connect(const std::string& address, const ConnectOptions& options) {
  if (options.retry_timeout.count() < 0) {
    return InvalidOption("retry_timeout: ", options.retry_timeout.count(), " ms is under 0");
  }
  HP_ASSIGN_OR_RETURN(std::shared_ptr<grpc::Channel> channel, OpenChannel(address, options));
  Client client(std::move(channel));
  client.retry_timeout_ = options.retry_timeout;
  return client;
}

Client::Client(std::shared_ptr<grpc::Channel> channel) : channel_(std::move(channel)) {}

StatusOr<Reply> Client::Resize(const v1::Item& item, std::string_view data) const {
  std::optional<Request> request = Request{.item = item, .data = std::string(data)};
  std::optional<StatusOr<Reply>> reply;
  HP_RETURN_IF_ERROR(ResizeStream(
      [&] { return std::exchange(request, std::nullopt); },
      [&](const std::string& /*id*/, StatusOr<Reply> answer) { reply = std::move(answer); }));
  return *std::move(reply);
}

Status Client::ResizeStream(const Source& source, const Sink& sink,
                            const StreamOptions& options) const {
  return client::StreamItems(channel_, source, sink, options, client::Retries(retry_timeout_));
}

StatusOr<v1::ExplainResponse> Client::Explain(const v1::Item& item, std::string_view data) const {
  v1::ExplainRequest request;
  *request.mutable_item() = item;
  if (!item.has_tensor()) request.set_data(std::string(data));
  return Call<v1::ExplainResponse>(channel_, rpc::kExplainMethod, request,
                                   client::Retries(retry_timeout_));
}

StatusOr<v1::ImportRecipeResponse> Client::ImportRecipe(
    const v1::ImportRecipeRequest& request) const {
  return Call<v1::ImportRecipeResponse>(channel_, rpc::kImportRecipeMethod, request,
                                        client::Retries(retry_timeout_));
}

StatusOr<v1::GetServerInfoResponse> Client::GetServerInfo() const {
  return Call<v1::GetServerInfoResponse>(channel_, rpc::kGetServerInfoMethod,
                                         v1::GetServerInfoRequest(),
                                         client::Retries(retry_timeout_));
}

}  // namespace halfpixel
