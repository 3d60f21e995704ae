#include "user.h"

#include "base/units.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct passwd *find_user(const char *name)
{
    const struct passwd *user = getpwnam(name);
    double number = 0;
    if (!user && parse_count(name, &number) && number < (double)(uid_t)-1)
        user = getpwuid((uid_t)number);
    return user;
}

static bool keep_only(uint32_t capabilities)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        {.effective = capabilities, .permitted = capabilities}};
    return syscall(SYS_capset, &header, sets) == 0;
}

bool user_become(const char *name, bool binds_low_ports, struct failure *failure)
{
    const struct passwd *user = find_user(name);
    if (!user)
        return failure_set(failure, CAUSE_USAGE,
                           "--user takes a user of this host, such as nobody, not '%.100s'", name);
    const uid_t uid = user->pw_uid;
    const gid_t gid = user->pw_gid;
    if (uid == geteuid())
        return true;
    if (geteuid() != 0)
        return failure_set(failure, CAUSE_USAGE, "only root can become --user %s", name);
    return (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0 && initgroups(user->pw_name, gid) == 0 &&
            setresgid(gid, gid, gid) == 0 && setresuid(uid, uid, uid) == 0 &&
            keep_only(binds_low_ports ? CAP_TO_MASK(CAP_NET_BIND_SERVICE) : 0) &&
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
           failure_set_errno(failure, "cannot become --user %s", name);
}
