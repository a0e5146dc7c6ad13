#include "client/cli/journals.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "client/cli/console.h"
#include "client/cli/input.h"
#include "client/cli/output_file.h"
#include "core/base/errors.h"

namespace halfpixel::cli {
namespace {

constexpr std::string_view kPrefix = ".halfpixel-resume-";

std::string NameOf(Shard shard) {
  return fmt::format("{}{}-of-{}", kPrefix, shard.index, shard.count);
}

// Another shard of as many has none of this one's files.
bool IsOfAnotherCut(const std::string& name, Shard shard) {
  return name.starts_with(kPrefix) && !name.ends_with(fmt::format("-of-{}", shard.count));
}

}  // namespace

Journals::Journals(fs::path folder, Shard shard)
    : folder_(std::move(folder)),
      shard_(shard),
      offsets_({{NameOf(shard), 0}}),
      scratch_("CREATE TABLE receipts (file PRIMARY KEY, origin, text) WITHOUT ROWID"),
      insert_(scratch_.Prepare("INSERT INTO receipts VALUES (?, ?, ?) ON CONFLICT (file) DO UPDATE "
                               "SET origin = NULL, text = excluded.text "
                               "WHERE origin IS NOT excluded.origin")),
      find_(scratch_.Prepare("SELECT text, origin FROM receipts WHERE file = ?")) {}

Status Journals::Add(const Receipt& receipt) {
  std::string line = receipt.Text() + "\n";
  if (!own_) {
    const fs::path path = folder_ / NameOf(shard_);
    Descriptor file(
        open(path.c_str(), O_CREAT | O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file.is_open()) return AboutFile(path, CreationError());
    // The last run may have ended in the middle of a line.
    if (lseek(file.number(), 0, SEEK_END) > 0) line.insert(0, "\n");
    own_.emplace(std::move(file));
  }
  return own_->AppendLine(line);
}

std::optional<Receipt> Journals::Find(const std::string& file, const struct stat& facts) {
  if (std::optional<Receipt> receipt = FindInTable(file)) return receipt;
  ListIfOlderThan({facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec});
  for (auto& [name, offset] : offsets_) {
    if (offset < 0) continue;
    // Without a journal, its outputs count as someone else's, which is safe.
    if (const Status status = ReadOn(name, offset); !status.ok()) {
      PrintWarning(AboutFile("cannot read " + (folder_ / name).string(), status).message());
      offset = -1;
    }
  }
  return FindInTable(file);
}

std::optional<Receipt> Journals::FindInTable(const std::string& file) {
  if (!find_.Run(file)) return std::nullopt;
  std::optional<Receipt> receipt = Receipt::Parse(find_.Bytes(0));
  // Where times are coarse, outputs of two origins may look alike. Neither origin is then trusted.
  receipt->origin = find_.Bytes(1);
  return receipt;
}

// A journal is made before the outputs that it names, so an old file needs no new listing.
void Journals::ListIfOlderThan(Time time) {
  struct stat facts {};
  if (time < listed_at_ || stat(folder_.c_str(), &facts) != 0) return;
  const Time changed_at(facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
  if (was_listed_ && changed_at == listed_at_) return;
  was_listed_ = true;
  listed_at_ = changed_at;
  std::error_code error;
  for (fs::directory_iterator child(folder_, error); !error && child != fs::directory_iterator();
       child.increment(error)) {
    const std::string name = child->path().filename();
    if (IsOfAnotherCut(name, shard_)) offsets_.emplace(name, 0);
  }
}

// Opens the file anew, as NFS shows other machines' writes only then.
Status Journals::ReadOn(const std::string& name, off_t& offset) {
  const Descriptor file(open((folder_ / name).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file.is_open()) return errno == ENOENT ? Status() : SystemError();
  if (lseek(file.number(), 0, SEEK_END) == offset) return {};
  if (lseek(file.number(), offset, SEEK_SET) < 0) return SystemError();
  const auto take = [&](std::string_view line) {
    offset += std::ssize(line) + 1;
    if (const std::optional<Receipt> receipt = Receipt::Parse(line)) {
      insert_.Run(receipt->file, receipt->origin, line);
    }
    return Status();
  };
  for (std::string text;;) {
    HP_ASSIGN_OR_RETURN(const std::string chunk, file.ReadChunk());
    if (chunk.empty()) return {};
    text += chunk;
    HP_RETURN_IF_ERROR(TakeRecords(text, '\n', take));
  }
}

}  // namespace halfpixel::cli
