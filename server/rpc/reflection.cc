#include "server/rpc/reflection.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <memory>
#include <optional>
#include <utility>

#include "core/base/errors.h"
#include "grpc/reflection/v1alpha/reflection.pb.h"

namespace halfpixel::rpc {
namespace {

namespace pb = google::protobuf;
using Request = grpc::reflection::v1alpha::ServerReflectionRequest;
using Response = grpc::reflection::v1alpha::ServerReflectionResponse;

constexpr char kReflectionServiceName[] = "grpc.reflection.v1alpha.ServerReflection";

void AddWithImports(const pb::FileDescriptor& file, std::set<const pb::FileDescriptor*>& added,
                    Response& response) {
  if (!added.insert(&file).second) return;
  pb::FileDescriptorProto proto;
  file.CopyTo(&proto);
  response.mutable_file_descriptor_response()->add_file_descriptor_proto(proto.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i) {
    AddWithImports(*file.dependency(i), added, response);
  }
}

// None of our files declares an extension.
Response Describe(const Request& request, const std::set<std::string>& services) {
  const pb::DescriptorPool& pool = *pb::DescriptorPool::generated_pool();
  Response response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  const pb::FileDescriptor* file = nullptr;
  if (request.has_file_by_filename()) {
    file = pool.FindFileByName(request.file_by_filename());
  } else if (request.has_file_containing_symbol()) {
    file = pool.FindFileContainingSymbol(request.file_containing_symbol());
  }
  if (file != nullptr) {
    std::set<const pb::FileDescriptor*> added;
    AddWithImports(*file, added, response);
  } else if (request.has_list_services()) {
    for (const std::string& name : services) {
      response.mutable_list_services_response()->add_service()->set_name(name);
    }
  } else if (const std::string& type = request.all_extension_numbers_of_type();
             pool.FindMessageTypeByName(type) != nullptr) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(type);
  } else {
    response.mutable_error_response()->set_error_code(static_cast<int>(StatusCode::kNotFound));
    response.mutable_error_response()->set_error_message("the server has nothing of that name");
  }
  return response;
}

class ReflectionCall final : public Call {
 public:
  ReflectionCall(ServerState& server, const std::set<std::string>& services)
      : Call(server), services_(services) {}

 private:
  void Advance() override {
    if (writing()) return;
    if (message_) {
      Request request;
      const Status parsed = Parse(*std::exchange(message_, std::nullopt), request, kMaxNameBytes);
      if (!parsed.ok()) return Refuse(parsed);
      return Write(MessageBuilder(Describe(request, services_)).Build());
    }
    if (input_closed_) return End({});
    if (draining()) return End(MoveOn("the server is stopping"));
    if (!reading()) Read();
  }

  void OnTick() override {
    if (reading() && idle_time() > server_.options.stream_idle_timeout) {
      End(MoveOn("the stream was idle"));
    }
  }

  const std::set<std::string>& services_;
};

}  // namespace

ReflectionService::ReflectionService(ServerState& server, const security::Keyring& keyring,
                                     std::set<std::string> services)
    : RawService(server, keyring), services_(std::move(services)) {
  services_.insert(kReflectionServiceName);
  for (const char* name : {kReflectionServiceName, "grpc.reflection.v1.ServerReflection"}) {
    Add(Concat("/", name, "/ServerReflectionInfo"),
        [this](ServerState& server, grpc::CallbackServerContext& /*context*/) {
          return std::make_shared<ReflectionCall>(server, services_);
        });
  }
}

}  // namespace halfpixel::rpc
