#include "report/site.h"

#include "net/thread.h"
#include "plot/plotter.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARKER ".sonde-report"

static bool is_ours(const char *name)
{
    if (strncmp(name, SITE_PREFIX, strlen(SITE_PREFIX)) == 0)
        return strspn(name + strlen(SITE_PREFIX), "0123456789") > 0;
    return strncmp(name, "index.html", 10) == 0 || strncmp(name, MARKER, strlen(MARKER)) == 0;
}

static bool is_dots(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

typedef void visitor(int from, int to, const char *name);

static void each_file(const char *from, const char *to, visitor *visit)
{
    DIR *files = opendir(from);
    if (!files)
        return;
    int to_fd = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (const struct dirent *file; (file = readdir(files));)
        if (!is_dots(file->d_name))
            visit(dirfd(files), to_fd, file->d_name);
    closedir(files);
    close_fd(&to_fd);
}

/* Before the exchange, so that a file which guards the site is never missing. */
static void link_foreign(int from, int to, const char *name)
{
    if (!is_ours(name) && linkat(from, name, to, name, 0) != 0)
        return; /* a folder cannot be linked; clear_out moves it */
}

static void clear_out(int from, int to, const char *name)
{
    struct stat here;
    struct stat there;
    bool is_linked = fstatat(from, name, &here, AT_SYMLINK_NOFOLLOW) == 0 &&
                     fstatat(to, name, &there, AT_SYMLINK_NOFOLLOW) == 0;
    if (is_ours(name) || (is_linked && here.st_ino == there.st_ino))
        unlinkat(from, name, 0);
    else if (!is_linked)
        renameat(from, name, to, name);
}

static void remove_draft(const struct site *site)
{
    each_file(site->draft, site->folder, clear_out);
    rmdir(site->draft);
}

static bool may_replace(const char *folder, struct failure *failure)
{
    DIR *files = opendir(folder);
    if (!files)
        return errno == ENOENT || failure_set_errno(failure, "cannot use %s as a folder", folder);
    bool is_report = faccessat(dirfd(files), MARKER, F_OK, 0) == 0;
    for (const struct dirent *file; !is_report && (file = readdir(files));)
        if (!is_dots(file->d_name) && *file->d_name != '.')
            failure_set(failure, CAUSE_USAGE,
                        "%s holds %s and is not a report; name a new or empty folder", folder,
                        file->d_name);
    closedir(files);
    return !has_failed(failure);
}

bool site_open(struct site *site, const char *folder, struct failure *failure)
{
    *site = (struct site){.lock_fd = -1};
    if (!realpath(folder, site->folder))
        snprintf(site->folder, sizeof site->folder, "%s", folder);
    for (size_t length = strlen(site->folder); length > 1 && site->folder[length - 1] == '/';)
        site->folder[--length] = '\0';
    char parent[PATH_MAX];
    memcpy(parent, site->folder, sizeof parent);
    site->lock_fd = *folder ? open(dirname(parent), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (site->lock_fd < 0)
        return failure_set_errno(failure, "cannot open the folder that is to hold '%s'", folder);
    flock(site->lock_fd, LOCK_EX);
    if (!may_replace(site->folder, failure))
        return false;
    snprintf(site->draft, sizeof site->draft, "%s.sonde-draft", site->folder);
    remove_draft(site);
    if (mkdir(site->draft, 0777) != 0)
        return failure_set_errno(failure, "cannot make the draft %s", site->draft);
    struct stat old;
    if (stat(site->folder, &old) == 0)
        chmod(site->draft, old.st_mode & ALLPERMS);
    return folder_put(site->draft, MARKER, strdup("sonde-report replaces this folder.\n"), failure);
}

/* For file systems that cannot exchange, such as NFS: the site is missing for a moment. */
static bool exchange_in_steps(const struct site *site)
{
    char aside[sizeof site->draft + 8];
    snprintf(aside, sizeof aside, "%s-old", site->draft);
    return rename(site->folder, aside) == 0 && rename(site->draft, site->folder) == 0 &&
           rename(aside, site->draft) == 0;
}

bool site_publish(const struct site *site, struct failure *failure)
{
    each_file(site->folder, site->draft, link_foreign);
    return renameat2(AT_FDCWD, site->draft, AT_FDCWD, site->folder, RENAME_EXCHANGE) == 0 ||
           rename(site->draft, site->folder) == 0 || exchange_in_steps(site) ||
           failure_set_errno(failure, "cannot replace %s", site->folder);
}

void site_close(struct site *site)
{
    if (*site->draft)
        remove_draft(site);
    close_fd(&site->lock_fd);
}
