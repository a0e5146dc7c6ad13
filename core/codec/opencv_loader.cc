#include <dlfcn.h>

#include <filesystem>
#include <system_error>

#include "core/codec/codec.h"
#include "core/codec/errors.h"
#include "core/codec/opencv_module.h"

namespace halfpixel::codec {
namespace {

constexpr std::string_view kModuleName = HALFPIXEL_OPENCV_MODULE;  // Empty if it was not built.

// The build tree and an installed tree both have lib/ beside the program's folder.
StatusOr<const OpenCvModule*> Load() {
  if (kModuleName.empty()) return Internal("this build has no OpenCV module");
  std::error_code error;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return Internal("cannot find the OpenCV module: /proc/self/exe: ", error.message());
  const auto path = program.parent_path().parent_path() / "lib" / kModuleName;
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* module = library != nullptr ? dlsym(library, kOpenCvModuleSymbol) : nullptr;
  if (module == nullptr) return Internal("cannot load the OpenCV module: ", dlerror());
  return static_cast<const OpenCvModule*>(module);
}

}  // namespace

StatusOr<const OpenCvModule*> LoadOpenCv() {
  static const StatusOr<const OpenCvModule*> module = Load();
  return module;
}

Status PreloadOpenCv() {
  if (kModuleName.empty()) return {};
  return CatchExceptions([] { return Status(LoadOpenCv().status()); });
}

}  // namespace halfpixel::codec
