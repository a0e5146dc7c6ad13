// Preloaded into halfpixel by the tests.
//   LIKE_NFS=1: the file system has no extended attributes, unnamed files or flags for rename.
//   KILL_AT=n: SIGKILL comes at the nth of the moments just before and just after a file is named.
//   ROOM=n: the disk of any folder called "out" is full after n bytes.
//   ATTRIBUTE=text: any file called "a.npy" has this extended attribute.
//   NO_LINKS=1: it has no hard links.
//   READ_ONLY=text: no file or folder can be made under a path that holds this text.
//   INTRUDE_AT=n: at the nth moment, another program moves the file $INTRUDER to $TARGET.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void Moment(void) {
  static int count = 0;
  const char* fatal = getenv("KILL_AT");
  const char* intrusion = getenv("INTRUDE_AT");
  const int error = errno;
  ++count;
  if (intrusion != NULL && count == atoi(intrusion)) {
    syscall(SYS_renameat2, AT_FDCWD, getenv("INTRUDER"), AT_FDCWD, getenv("TARGET"), 0);
  }
  if (fatal != NULL && count == atoi(fatal)) kill(getpid(), SIGKILL);
  errno = error;
}

static int IsReadOnly(const char* path) {
  const char* text = getenv("READ_ONLY");
  if (text == NULL || strstr(path, text) == NULL) return 0;
  errno = EROFS;
  return 1;
}

int access(const char* path, int mode) {
  return (mode & W_OK) && IsReadOnly(path) ? -1 : syscall(SYS_faccessat, AT_FDCWD, path, mode);
}

int mkdir(const char* path, mode_t mode) {
  return IsReadOnly(path) ? -1 : syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}

static int Unsupported(void) {
  errno = ENOTSUP;
  return -1;
}

int open(const char* path, int flags, ...) {
  const int is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  if (is_unnamed && getenv("LIKE_NFS")) return Unsupported();
  if ((is_unnamed || (flags & O_CREAT)) && IsReadOnly(path)) return -1;
  va_list rest;
  va_start(rest, flags);
  const int mode = is_unnamed || (flags & O_CREAT) ? va_arg(rest, int) : 0;
  va_end(rest);
  return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int fsetxattr(int file, const char* name, const void* value, size_t size, int flags) {
  return getenv("LIKE_NFS") ? Unsupported()
                            : syscall(SYS_fsetxattr, file, name, value, size, flags);
}

ssize_t getxattr(const char* path, const char* name, void* value, size_t size) {
  const char* text = getenv("ATTRIBUTE");
  if (text == NULL || strstr(path, "/a.npy") == NULL || strcmp(name, "user.halfpixel") != 0) {
    return syscall(SYS_getxattr, path, name, value, size);
  }
  return snprintf(value, size, "%s", text);
}

static int IsInOut(int file) {
  char link[64];
  char path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/out/") != NULL;
}

ssize_t write(int file, const void* data, size_t size) {
  static size_t used = 0;
  if (getenv("ROOM") != NULL && IsInOut(file)) {
    const size_t room = atol(getenv("ROOM")) - used;
    if (room == 0) {
      errno = ENOSPC;
      return -1;
    }
    if (size > room) size = room;
    used += size;
  }
  return syscall(SYS_write, file, data, size);
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  if (getenv("NO_LINKS")) return Unsupported();
  Moment();
  const int result = syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
  Moment();
  return result;
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  if (getenv("LIKE_NFS")) {
    errno = EINVAL;
    return -1;
  }
  Moment();
  const int result = syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
  Moment();
  return result;
}

int rename(const char* from, const char* to) {
  Moment();
  const int result = syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
  Moment();
  return result;
}
