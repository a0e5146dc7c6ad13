#pragma once

#include <string>
#include <vector>

#include "client/cli/arguments.h"
#include "client/cli/destination.h"
#include "client/cli/output_file.h"
#include "client/cli/receipts.h"
#include "client/cli/walker.h"

namespace halfpixel::cli {

// Decides about the files that are already where a run writes: which it may replace, and which are
// out of date and must go. Only a receipt shows that a file is an output of ours.
class OldOutputs {
 public:
  struct Stale {
    fs::path path;
    Receipt receipt;
  };

  OldOutputs(const Arguments& arguments, Destination& destination, Walker& inputs,
             Receipts& receipts)
      : arguments_(arguments), destination_(destination), inputs_(inputs), receipts_(receipts) {}

  // Fails if writing `output` would destroy an input, what is not an ordinary file, or a file that
  // GuardOf protects.
  Status CheckReplaceable(const fs::path& output);

  // Protects all but an unchanged output of ours. Empty with --overwrite, and for the very file
  // that -o names.
  Guard GuardOf(const fs::path& output);

  // The outputs that earlier runs made of `input` as `base` or its numbered forms, except
  // `current`. Version 1 receipts do not name their input, so they count if they are a set of
  // boxes, or are among `presumed`. The highest number comes first: a search starts from the
  // lowest.
  std::vector<Stale> FindStale(const fs::path& input, const fs::path& base,
                               const std::vector<fs::path>& current,
                               const std::vector<fs::path>& presumed = {});

  // False if another program has replaced the file since it was found.
  StatusOr<bool> Remove(const Stale& stale);

  void RemoveLeftoversOf(const fs::path& output);

 private:
  Guard OwnOnly(const fs::path& output);

  const Arguments& arguments_;
  Destination& destination_;
  Walker& inputs_;
  Receipts& receipts_;
  Leftovers leftovers_;
};

}  // namespace halfpixel::cli
