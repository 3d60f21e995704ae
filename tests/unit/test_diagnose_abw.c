/* Which host the findings of sonde-abw blame, and what they advise. */
#include "probes/abw/rules.h"
#include "record/findings.h"
#include "support/suite.h"

#include <string.h>

static const struct {
    enum host_limit limit;
    bool old_server;
    const char *lacks_offload, *host, *remedy;
} limits[] = {
    {LIMIT_SENDER, false, NULL, "near", "several streams"},
    {LIMIT_SENDER, true, NULL, "near", "sonded is too old"},
    {LIMIT_SENDER, false, "far", "near", "far lacks UDP segmentation offload"},
    {LIMIT_RECEIVER, false, NULL, "far", "gro on at far"},
    {LIMIT_RECEIVER, true, NULL, "far", "sonded is too old"},
    {LIMIT_SOCKET, false, NULL, "far", "net.core.rmem_max"},
};

START_TEST(a_host_limit_names_the_host_and_its_remedy)
{
    struct bandwidth result = {.capacity_bps = 4e9,
                               .available_bps = 4e9,
                               .bucket_bytes = NAN,
                               .limit = limits[_i].limit,
                               .settled = true};
    json_t *record = record_new("abw");
    diagnose_abw(record, &(struct abw_facts){&result, FORWARD, "near", "far",
                                             .lacks_offload = limits[_i].lacks_offload,
                                             .old_server = limits[_i].old_server});
    const json_t *finding = record_finding(record, FINDING_HOST_LIMITED, FORWARD);
    ck_assert_uint_eq(json_array_size(json_at(record, "findings")), 1);
    ck_assert_str_eq(json_text_at(finding, "host"), limits[_i].host);
    ck_assert_ptr_nonnull(strstr(json_text_at(finding, "remedy"), limits[_i].remedy));
    json_decref(record);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_host_limit_names_the_host_and_its_remedy, 0, COUNT_OF(limits));
}
