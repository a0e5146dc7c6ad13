#pragma once

#include <string>
#include <utility>

#include "client/cli/arguments.h"
#include "client/cli/outcome.h"

namespace halfpixel::cli {

// What --report names. Each line is written at once, so a killed run leaves a true report.
class ReportFile {
 public:
  // Empties the file. Refuses one that the call reads, that another run is writing or, without
  // --overwrite, that is not a report.
  static StatusOr<ReportFile> Create(const Arguments& arguments);

  Status Add(const Outcome& outcome) const;

 private:
  ReportFile(std::string name, Descriptor file) : name_(std::move(name)), file_(std::move(file)) {}

  std::string name_;
  Descriptor file_;
};

}  // namespace halfpixel::cli
