// Preloaded into halfpixel by test_resume.py.
//   LIKE_NFS=1: the file system has neither extended attributes nor unnamed files.
//   KILL_AT=n: SIGKILL comes at the nth of the moments just before and just after a file is named.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void Moment(void) {
  static int count = 0;
  const char* fatal = getenv("KILL_AT");
  if (fatal != NULL && ++count == atoi(fatal)) kill(getpid(), SIGKILL);
}

static int Unsupported(void) {
  errno = ENOTSUP;
  return -1;
}

int fsetxattr(int file, const char* name, const void* value, size_t size, int flags) {
  return getenv("LIKE_NFS") ? Unsupported()
                            : syscall(SYS_fsetxattr, file, name, value, size, flags);
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  if (getenv("LIKE_NFS")) return Unsupported();
  Moment();
  const int result = syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
  Moment();
  return result;
}

int rename(const char* from, const char* to) {
  Moment();
  const int result = syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
  Moment();
  return result;
}
