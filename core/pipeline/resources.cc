#include "core/pipeline/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <vector>

namespace halfpixel::pipeline {
namespace {

// The process's cgroup folders for `controller`, and their ancestors, whose limits apply too.
// In a container the deeper ones may be missing, with the container's own cgroup at the top.
std::vector<std::string> CgroupFolders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    std::string mount = root + "/sys/fs/cgroup";
    if (!controllers.empty()) {
      if (("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
      mount += "/" + controller;
    }
    for (; path.starts_with('/'); path.erase(path.rfind('/'))) folders.push_back(mount + path);
    folders.push_back(mount);
  }
  return folders;
}

// The number at the start of a file; 0 or less if it is missing or says "max" or -1.
int64_t ReadNumber(const std::string& path) {
  int64_t number = 0;
  std::ifstream(path) >> number;
  return number;
}

// 0 if the folder sets none.
int64_t CpuQuota(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    quota = ReadNumber(folder + "/cpu.cfs_quota_us");
    period = ReadNumber(folder + "/cpu.cfs_period_us");
  }
  return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

}  // namespace

int UsableCpus(const std::string& root) {
  cpu_set_t allowed;
  int64_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
  for (const std::string& folder : CgroupFolders(root, "cpu")) {
    if (const int64_t quota = CpuQuota(folder); quota > 0) cpus = std::min(cpus, quota);
  }
  return static_cast<int>(cpus);
}

int64_t UsableMemoryBytes(const std::string& root) {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const std::string& folder : CgroupFolders(root, "memory")) {
    for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (const int64_t limit = ReadNumber(folder + name); limit > 0) {
        bytes = std::min(bytes, limit);
      }
    }
  }
  return bytes;
}

void FillInDefaults(PipelineOptions& options) {
  if (options.threads == 0) options.threads = UsableCpus();
  int64_t& budget = options.limits.memory_budget_bytes;
  if (budget == 0) budget = UsableMemoryBytes() / 2;
}

}  // namespace halfpixel::pipeline
